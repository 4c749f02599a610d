#pragma once

#include "tapegrad/tasks/text_task.h"

namespace tapegrad::tasks {

/// Tokens `begin` to `end` of a long text. Each token is owned by the window in which it has the
/// most context. A window owns those from the previous window's `own_end` up to its own.
struct Window {
  int64_t begin;
  int64_t end;
  int64_t own_end;
};

/// At least one window of up to `room` tokens, and as many as it takes to cover `count`.
std::vector<Window> slide(int64_t count, int64_t room, std::optional<int64_t> doc_stride);

/// Adds each window over a text that owns any of the `wanted` tokens, which are ascending. The
/// window's targets get the positions of those tokens.
void add_windows(std::span<const int32_t> ids, std::span<const int64_t> wanted,
                 const Preprocessor& preprocessor, std::optional<int64_t> doc_stride,
                 Dataset& data);

/// The tokens of a batch at the positions of its targets.
Tensor tokens_at(const models::TokenBatch& batch,
                 const std::function<const Targets&(size_t)>& targets_of);

/// Turns spans of bytes, in ascending order, into findings.
class Locator {
 public:
  explicit Locator(std::string_view text) : text_(text) {}

  /// Without the white space that some tokens include.
  Finding find(io::Span span, std::string label, float score);

 private:
  std::string_view text_;
  size_t bytes_ = 0;
  int64_t characters_ = 0;
};

inline std::string_view part_of(std::string_view text, io::Span span) {
  return text.substr(span.begin, span.end - span.begin);
}

}  // namespace tapegrad::tasks
