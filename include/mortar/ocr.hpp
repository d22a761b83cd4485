#pragma once

// Text recognition with PaddleOCR's models. Link `mortar::ocr`.

#include <mortar/image.hpp>
#include <mortar/ocr/models.hpp>
#include <mortar/ocr/page.hpp>
#include <mortar/ocr/reader.hpp>
#include <mortar/ocr/searchable_pdf.hpp>
#include <mortar/ocr/writer.hpp>
