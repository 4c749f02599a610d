"""Negatives span the ranks."""

import numpy as np
import pytest
from support.fixtures import FAMILIES, TINY
from support.ranks import log_of, needs_mpi, run_script
from support.search_data import untrained, weights_of

pytestmark = needs_mpi

# With 13 rows in steps of 6, an epoch's last step leaves a rank without any.
SCRIPT = f"""
from support.search_data import form
ranks = dist.get_world_size()
for name in "triplets", "scores", "classes", "texts":
    options = {{f"validation_{{key}}": x for key, x in form("pairs").items()}}
    if name == "texts":
        options["teacher_model_name_or_path"] = "teacher"
    tg.finetune(
        "{TINY}", **form(name, 13), task="embedding", output_dir=f"{{name}}{{ranks}}", **options,
        per_device_train_batch_size=6 if ranks == 1 else 1,
        gradient_accumulation_steps=1 if ranks == 1 else 3,
        optim="sgd", learning_rate=0.01, dropout=0, max_steps=5, logging_steps=1,
    )
"""


def test_two_ranks_match_one_process():
    untrained("embedding", "teacher", FAMILIES["roberta"])
    for ranks in 1, 2:
        run_script(ranks, SCRIPT)
    for name in "triplets", "scores", "classes", "texts":
        expected = [pytest.approx(line, rel=1e-5, abs=1e-5) for line in log_of(f"{name}1")]
        assert log_of(f"{name}2") == expected
        one, two = weights_of(f"{name}1"), weights_of(f"{name}2")
        difference = max(np.abs(one[key] - two[key]).max() for key in one)
        print(f"{name}: weights within {difference:.1e}")
        assert difference <= 1e-5
