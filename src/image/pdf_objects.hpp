#pragma once

#include <qpdf/QPDF.hh>
#include <qpdf/QPDFObjectHandle.hh>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "image/pdf.hpp"

namespace mortar::detail {

using PdfObject = QPDFObjectHandle;

/// A QPDF serves one thread, so each page gets its own, and no lock is needed. It borrows `pdf`.
std::unique_ptr<QPDF> read_objects(const Pdf& pdf);

/// An entry of a dictionary or a stream. Null if there is none, or if `object` is something else.
PdfObject entry(PdfObject object, const std::string& key);
/// A page's entry, or else that of the nearest node above it.
PdfObject inherited_entry(PdfObject page, const std::string& key);
/// The items of an array, or any other object alone, or nothing for null.
std::vector<PdfObject> items_of(PdfObject object);
double number_or(PdfObject object, double absent);

/// As much of a stream as can be unpacked, or nothing if that is more than `limit` bytes.
std::optional<std::string> unpack(PdfObject stream, std::size_t limit);

/// The pages under a node of the page tree, with null for each that is lost.
std::vector<PdfObject> pages_under(const PdfObject& root);

/// All but its number. `bytes` are the file's.
PdfPage describe_page(PdfObject page, std::string_view bytes);

}  // namespace mortar::detail
