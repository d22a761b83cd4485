#pragma once

// What a fragment in the docs may use without declaring it. See test_code.py.

#include <algorithm>
#include <iostream>

#include <mortar/hub.hpp>
#include <mortar/mortar.hpp>
#include <mortar/ocr.hpp>
#include <mortar/preprocess.hpp>

extern const mortar::Runtime runtime;
extern const mortar::Session session;
extern mortar::SessionOptions options;
extern mortar::Outputs outputs;
extern mortar::Tensor<float> image;
extern mortar::Tensor<float> buffer;
extern mortar::Tensor<std::int64_t> ids;
extern mortar::Tensor<std::int64_t> mask;
extern const std::vector<std::byte> bytes;
extern const std::filesystem::path path;
extern const std::stop_token stop_token;
/// Stands for any callback.
constexpr auto show = [](const auto&...) {};
