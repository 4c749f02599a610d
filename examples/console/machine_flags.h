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

/// --threads, --device, --tf32 and --bf16. A bad device's name throws a ValueError in parsing.
inline void add_machine_flags(CLI::App& app, std::optional<int>& threads, tapegrad::Device& device,
                              tapegrad::Precision& precision) {
  app.add_option("--threads", threads, "Never changes a result [the CPUs available]")
      ->check(CLI::Range(1, 1024).description(""));
  app.add_option_function<std::string>(
         "--device", [&device](const std::string& name) { device = tapegrad::Device::parse(name); },
         "auto, cpu, cuda or cuda:N; auto is the CPU")
      ->default_str("auto");
  // bfloat16 leaves no product to TF32, so it wins whichever comes first.
  for (const auto& [name, wanted, help] :
       {std::tuple("--tf32", tapegrad::Precision::kTf32, "On a GPU, products round their factors"),
        {"--bf16", tapegrad::Precision::kBFloat16,
         "On a GPU, mixed precision with float32 weights"}}) {
    app.add_flag_callback(
        name, [&precision, chosen = wanted] { precision = std::max(precision, chosen); }, help);
  }
}

}  // namespace console
