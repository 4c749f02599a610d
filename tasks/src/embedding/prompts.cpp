#include "embedding/prompts.h"

#include "tapegrad/core/require.h"

namespace tapegrad::tasks {

Prompts::Prompts(const models::SentenceConfig& sentence, const TaskOptions& options,
                 const io::Tokenizer& tokenizer)
    : sentence_(sentence), roles_are_given_(options.query_prompt || options.document_prompt) {
  const auto choose = [&](const std::optional<std::string>& given,
                          std::initializer_list<const char*> usual_names) -> Prompt {
    std::optional<std::string> name = options.prompt_name;
    for (const char* usual : usual_names) {
      if (!name && !options.prompt && sentence.prompts.contains(usual)) name = usual;
    }
    const std::string text = given.value_or(sentence.choose_prompt(options.prompt, name));
    return {text, sentence.skipped_tokens(text, tokenizer)};
  };
  prompts_ = {choose({}, {}), choose(options.query_prompt, {"query"}),
              choose(options.document_prompt, {"document", "passage", "corpus"})};
}

std::vector<int64_t> Prompts::skipped_tokens(std::span<const Role> roles) const {
  std::vector<int64_t> counts;
  for (const Role role : roles) counts.push_back(of(role).skipped_tokens);
  return counts;
}

void Prompts::require_used(Form form) const {
  require(form == Form::kPairs || !roles_are_given_,
          "{} and {} are for anchors with positives; see {}", "query_prompt"_option,
          "document_prompt"_option, "prompt"_option);
}

models::SentenceConfig Prompts::recorded() const {
  models::SentenceConfig config = sentence_;
  config.prompts["query"] = of(Role::kQuery).text;
  config.prompts["document"] = of(Role::kDocument).text;
  if (config.choose_prompt() != of(Role::kPlain).text)
    config.prompts[config.default_prompt_name.emplace("default")] = of(Role::kPlain).text;
  return config;
}

}  // namespace tapegrad::tasks
