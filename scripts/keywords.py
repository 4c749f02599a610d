"""Prints the types of the package's keyword arguments, made from the engine's tables of options."""

from tapegrad import _C

print('"""Written by `make stubs`. `bert_finetune train --help` describes each keyword."""\n')
print("import os\nfrom collections.abc import Sequence\nfrom typing import TypedDict")
for options in (
    _C.ColumnOptions,
    _C.TaskOptions,
    _C.EmbeddingOptions,
    _C.OutputOptions,
    _C.FinetuneOptions,
):
    print(f"\n\nclass {options.__name__.replace('Options', 'Keywords')}(TypedDict, total=False):")
    for name, annotation in options.annotations().items():
        print(f"    {name}: {annotation}")
