#pragma once

#include <algorithm>
#include <csetjmp>
#include <cstdio>

// jpeglib.h needs FILE, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>

#include "image/codecs.hpp"
#include "image/errors.hpp"
#include "support/text.hpp"

namespace mortar::detail {

/// Real files have about ten. Thousands of empty scans would take minutes to decode.
constexpr int max_scans = 500;
/// A message of Mortar's, numbered after libjpeg's own.
constexpr int too_many_scans = JMSG_LASTMSGCODE + 1;
inline constexpr const char* too_many_scans_text = "it has more scans than the limit of %d";

/// libjpeg on a file in memory, with its errors thrown and its signs of damage kept.
class JpegDecoder {
 public:
  explicit JpegDecoder(std::string_view bytes) : bytes_(bytes) {
    info.err = jpeg_std_error(&errors_);
    info.client_data = this;
    errors_.error_exit = stop;
    errors_.addon_message_table = &too_many_scans_text;
    errors_.first_addon_message = errors_.last_addon_message = too_many_scans;
    errors_.emit_message = [](j_common_ptr common, int level) {
      if (level < 0) static_cast<JpegDecoder*>(common->client_data)->on_warning();
    };
    progress_.progress_monitor = [](j_common_ptr common) {
      if (reinterpret_cast<j_decompress_ptr>(common)->input_scan_number > max_scans) {
        ERREXIT1(common, too_many_scans, max_scans);
      }
    };
    attempt([&] {
      jpeg_create_decompress(&info);
      jpeg_mem_src(&info, unsigned_data(bytes), bytes.size());
    });
    info.progress = &progress_;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&info); }

  /// libjpeg leaves `calls` by longjmp, so they must hold nothing with a destructor.
  template <class Calls>
  void attempt(const Calls& calls) {
    if (setjmp(on_error_) != 0) throw_error();
    calls();
  }

  std::string damage() const {
    if (ended_early_ && (complaint_[0] != 0 || lacks_scans())) {
      return concat("damaged JPEG: ", cut_short);
    }
    return complaint_[0] != 0 ? concat("damaged JPEG: ", complaint_) : "";
  }

  /// Zeroed bytes decode without a warning, as dozens of equal coefficients that no picture has.
  /// Only if zeros are the code for the end of a block do they belong, in blank parts.
  void look_for_gap(std::size_t scan_start) {
    const auto zeros_end_block = [&](const jpeg_component_info* channel) {
      return info.ac_huff_tbl_ptrs[channel->ac_tbl_no]->huffval[0] == 0;
    };
    if (info.arith_code || complaint_[0] != 0 ||
        std::all_of(info.cur_comp_info, info.cur_comp_info + info.comps_in_scan, zeros_end_block)) {
      return;
    }
    const std::string_view scan = bytes_.substr(0, position());
    const std::size_t end =
        scan.find_first_not_of('\0', scan.find(std::string(16, '\0'), scan_start));
    // Before a marker, they are padding.
    if (end == scan.npos || scan[end] == '\xFF') return;
    std::snprintf(complaint_, sizeof complaint_, "its data has a gap before byte %zu", end);
  }

  /// How much of the file libjpeg has taken.
  std::size_t position() const {
    return ended_early_ ? bytes_.size() : bytes_.size() - info.src->bytes_in_buffer;
  }

  jpeg_decompress_struct info{};

 private:
  [[noreturn]] void throw_error() const {
    const std::string message = concat("damaged JPEG: ", message_);
    if (errors_.msg_code == JERR_EMPTY_IMAGE) throw JpegWithoutSize(message);
    fail(ErrorCode::invalid_data, message);
  }

  /// libjpeg decodes on past damage, and only warns.
  void on_warning() {
    const int code = errors_.msg_code;
    ended_early_ |= code == JWRN_JPEG_EOF;
    const bool is_damage = code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
                           code == JWRN_MUST_RESYNC || code == JWRN_BOGUS_PROGRESSION ||
                           (code == JWRN_EXTRANEOUS_DATA && left_data_over(errors_.msg_parm.i[0]));
    if (is_damage && complaint_[0] == 0) {
      errors_.format_message(reinterpret_cast<j_common_ptr>(&info), complaint_);
    }
  }

  /// A scan that is done before its data is has lost step. Cameras pad one with zeros, though.
  bool left_data_over(std::size_t count) const {
    const std::string_view taken = bytes_.substr(0, position());
    const std::string_view skipped = taken.substr(taken.size() - std::min(count, taken.size()));
    return info.input_scan_number > 0 && !ended_early_ &&
           skipped.find_first_not_of('\0') != skipped.npos;
  }

  bool lacks_scans() const {
    for (int index = 0; info.coef_bits != nullptr && index < info.num_components; ++index) {
      if (std::ranges::count(info.coef_bits[index], 0) != DCTSIZE2) return true;
    }
    return !info.progressive_mode &&
           info.comps_in_scan * info.input_scan_number < info.num_components;
  }

  static void stop(j_common_ptr common) {
    auto* self = static_cast<JpegDecoder*>(common->client_data);
    common->err->format_message(common, self->message_);
    std::longjmp(self->on_error_, 1);
  }

  std::string_view bytes_;
  bool ended_early_ = false;
  char complaint_[JMSG_LENGTH_MAX]{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf on_error_{};
  char message_[JMSG_LENGTH_MAX]{};
};

}  // namespace mortar::detail
