"""Fits a small PyTorch network to the samples of a run: python examples/fit_torch.py runs/base"""

import sys

import nutcracker
import torch

WIDTH = 256
# More than the rows of the policy on any board. Row 0 stands for the padding.
TURN_ROWS = 1024


def main(run: str) -> None:
    trunk = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.LazyLinear(WIDTH), torch.nn.ReLU())
    value_head = torch.nn.Linear(WIDTH, 3)
    policy_head = torch.nn.Linear(WIDTH, TURN_ROWS)
    optimiser = torch.optim.AdamW(
        torch.nn.ModuleList([trunk, value_head, policy_head]).parameters(), lr=0.003
    )

    for step, arrays in enumerate(nutcracker.samples(run, batch_size=256, seed=1)):
        batch = {name: torch.from_numpy(array) for name, array in arrays.items()}
        hidden = trunk(batch["planes"])
        # A turn's logit is the sum of its rows: where it arrives, and what it captures.
        rows = batch["turn_rows"] + 1
        terms = policy_head(hidden).gather(1, rows.flatten(1)).view(rows.shape)
        logits = (terms * (rows > 0)).sum(2).masked_fill(batch["legal"] == 0, -1e9)

        value_loss = torch.nn.functional.cross_entropy(
            value_head(hidden), batch["wdl"], reduction="none"
        )
        policy_loss = torch.nn.functional.cross_entropy(logits, batch["policy"], reduction="none")
        loss = ((value_loss + 0.5 * policy_loss) * batch["weight"]).sum() / batch["weight"].sum()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step % 100 == 0:
            print(f"step {step}: loss {loss.item():.3f}")


if __name__ == "__main__":
    main(sys.argv[1])
