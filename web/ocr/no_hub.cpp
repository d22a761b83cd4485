#include <mortar/error.hpp>
#include <mortar/ocr/models.hpp>

namespace mortar::ocr {

// The browser has no hub: it fetches only what the page names.
Models Models::named(std::string_view /*name*/, const Stages& /*stages*/,
                     const hub::FetchOptions& /*options*/) {
  throw Error(ErrorCode::invalid_argument, "no models were given, and the browser has no default");
}

}  // namespace mortar::ocr
