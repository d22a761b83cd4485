#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string_view>

#include <mortar/error.hpp>

namespace mortar::test {

constexpr ErrorCode invalid = ErrorCode::invalid_argument;

/// Whether `action` throws an Error with this code and every one of `phrases` in its message.
inline testing::AssertionResult throws(ErrorCode code,
                                       std::initializer_list<std::string_view> phrases,
                                       const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.code() != code) {
      return testing::AssertionFailure() << to_string(error.code()) << ": " << error.what();
    }
    for (const std::string_view phrase : phrases) {
      if (std::string_view(error.what()).find(phrase) == std::string_view::npos) {
        return testing::AssertionFailure() << "no \"" << phrase << "\" in: " << error.what();
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace mortar::test
