"""Prints the digests that tokenizer_test.cpp expects, computed by the `tokenizers` package."""

from tokenizers import BertWordPieceTokenizer

characters = [chr(c) for c in range(0x30000) if not 0xD800 <= c <= 0xDFFF]
tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
tokens += [
    lead + c
    for c in characters
    if "!" <= c < "\U00012000"
    for lead in ("", "##")
    if not c.isspace()
]
vocabulary = {token: index for index, token in enumerate(tokens)}

for lowercase, strip_accents in [(True, True), (True, False), (False, False)]:
    tokenizer = BertWordPieceTokenizer(vocabulary, lowercase=lowercase, strip_accents=strip_accents)
    digest = 0
    for token_id in tokenizer.encode("".join(f"a{c}a " for c in characters)).ids:
        digest = (digest * 31 + token_id) % 2**32
    print(f"{lowercase=} {strip_accents=} {digest}")
