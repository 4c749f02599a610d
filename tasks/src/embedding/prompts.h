#pragma once

#include <array>

#include "embedding/relations.h"

namespace tapegrad::tasks {

/// What goes before a text in each Role: what the options say, or else the model's folder.
class Prompts {
 public:
  /// `sentence` must outlive it.
  Prompts(const models::SentenceConfig& sentence, const TaskOptions& options,
          const io::Tokenizer& tokenizer);

  std::string before(std::string_view text, Role role) const {
    return sentence_.with_prompt(of(role).text, std::string(text));
  }
  /// For SentenceHead.
  std::vector<int64_t> skipped_tokens(std::span<const Role> roles) const;

  /// Throws if the options have prompts for roles that data of this form lacks.
  void require_used(Form form) const;
  /// The model's settings, with these as its default, "query" and "document" prompts.
  models::SentenceConfig recorded() const;

 private:
  struct Prompt {
    std::string text;
    int64_t skipped_tokens;
  };
  const Prompt& of(Role role) const { return prompts_.at(static_cast<size_t>(role)); }

  const models::SentenceConfig& sentence_;
  std::array<Prompt, 3> prompts_;
  bool roles_are_given_;
};

}  // namespace tapegrad::tasks
