#pragma once

#include <CLI/CLI.hpp>
#include <optional>

#include "tapegrad/core/error.h"
#include "tapegrad/kernels/precision.h"

namespace console {

constexpr int kWrongFlags = 2;

/// CLI11's complaints quote the arguments.
inline void escape_complaints(CLI::App& app) {
  app.failure_message([](const CLI::App* failed, const CLI::Error& error) {
    return tapegrad::escape_controls(CLI::FailureMessage::simple(failed, error));
  });
}

/// --threads, --device, --precision and Transformers' flags for that. A bad name throws a
/// ValueError in parsing.
inline void add_machine_flags(CLI::App& app, std::optional<int>& threads, tapegrad::Device& device,
                              tapegrad::Precision& precision) {
  app.add_option("--threads", threads,
                 "Number of threads; it never changes a result [the CPUs available]")
      ->check(CLI::Range(1, 1024).description(""));
  app.add_option_function<std::string>(
         "--device", [&device](const std::string& name) { device = tapegrad::Device::parse(name); },
         "auto, cpu, cuda or cuda:N; auto is the CPU")
      ->default_str("auto");
  CLI::Option* const named =
      app.add_option_function<std::string>(
             "--precision",
             [&precision](const std::string& name) { precision = tapegrad::parse_precision(name); },
             "auto, float32, int16 or int8; on a GPU, tf32 or bfloat16. auto trains in int16 on "
             "the CPU, and is float32 otherwise")
          ->default_str("auto");
  for (const auto& [name, wanted, help] :
       {std::tuple("--tf32", tapegrad::Precision::kTf32, "On a GPU, use TF32 for matrix products"),
        {"--bf16", tapegrad::Precision::kBFloat16,
         "On a GPU, mixed precision; on the CPU, int8 in training and int16 in inference"},
        {"--fp16", tapegrad::Precision::kFloat16, "On the CPU, the same as --bf16"}}) {
    // The 16-bit floats leave no product to TF32, so they win whichever comes first.
    const auto choose = [&precision, chosen = wanted] {
      if (chosen != tapegrad::Precision::kTf32 || precision == tapegrad::Precision::kAuto)
        precision = chosen;
    };
    app.add_flag_callback(name, choose, help)->excludes(named);
  }
}

}  // namespace console
