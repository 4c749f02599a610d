"""Writes a random Whisper that hears one second at a time, beside its tokenizer's fixture."""

from pathlib import Path

import torch
import transformers

FOLDER = Path(__file__).parents[1] / "fixtures/models/tiny_whisper"
END, START, NO_TIMESTAMPS = 262, 263, 271
TOKENS = {"bos_token_id": END, "eos_token_id": END, "pad_token_id": END}
TOKENS |= {"decoder_start_token_id": START, "begin_suppress_tokens": [END]}

sizes = {"d_model": 16, "num_mel_bins": 8, "max_source_positions": 50, "max_target_positions": 32}
for side in "encoder", "decoder":
    sizes |= {f"{side}_layers": 2, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 24}
torch.manual_seed(0)
config = transformers.WhisperConfig(vocab_size=NO_TIMESTAMPS + 52, **sizes, **TOKENS)
model = transformers.WhisperForConditionalGeneration(config)
with torch.no_grad():
    for name, parameter in model.named_parameters():
        if name != "model.encoder.embed_positions.weight":
            spread = 0.1 if parameter.ndim == 1 else 0.5
            parameter += spread * torch.randn_like(parameter)
    model.model.decoder.embed_tokens.weight[END] *= 2  # So that some texts end by themselves.

model.generation_config = transformers.GenerationConfig(
    **TOKENS,
    is_multilingual=True,
    forced_decoder_ids=[[1, None], [2, 267]],
    lang_to_id={"<|en|>": 264, "<|de|>": 265},
    task_to_id={"translate": 266, "transcribe": 267},
    no_timestamps_token_id=NO_TIMESTAMPS,
    suppress_tokens=list(range(START, NO_TIMESTAMPS)),
    max_initial_timestamp_index=10,
    max_length=32,
)
model.save_pretrained(FOLDER)
transformers.WhisperFeatureExtractor(feature_size=8, chunk_length=1).save_pretrained(FOLDER)
