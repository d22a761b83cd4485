#pragma once

#include <string>
#include <string_view>

namespace mortar::ocr {

/// A cell that spreadsheets and CSV libraries read back as this text, and never as a formula.
std::string tsv_field(std::string_view text);

}  // namespace mortar::ocr
