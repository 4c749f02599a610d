#include "outputs.h"

namespace bert_finetune {

void name_outputs_by_rank(Flags& flags) {
  const int rank = flags.group.rank();
  for (std::optional<std::string>* name : {&flags.profile, &flags.memory_log}) {
    if (rank == 0 || !name->has_value()) continue;
    std::filesystem::path path = **name;
    *name = path.replace_extension("rank" + std::to_string(rank) + path.extension().native());
  }
}

void name_predictions(Flags& flags) {
  if (flags.command == Command::kTrain && !flags.test_file.empty() &&
      flags.output.output_file.empty() && flags.group.is_first())
    flags.output.output_file = flags.finetune.output.predictions_file();
}

void guard_outputs(const Flags& flags) {
  tapegrad::io::OutputGuard guard;
  if (flags.command == Command::kTrain) {
    guard = tapegrad::train::guard_of(flags.finetune);
  } else {
    guard.add_model(flags.model);
  }
  guard.add_input(flags.config_file, "the --config file");
  guard.add_input(flags.train_file, "the --train_file");
  guard.add_input(flags.validation_file.value_or(""), "the --validation_file");
  guard.add_input(flags.unlabeled_file, "the --unlabeled_file");
  guard.add_input(flags.test_file, "the --test_file");
  guard.add_output(flags.output.output_file, "--output_file");
  guard.add_output(flags.profile.value_or(""), "--profile");
  guard.add_output(flags.memory_log.value_or(""), "--memory_log");
  guard.check();
}

}  // namespace bert_finetune
