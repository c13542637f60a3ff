"""The default model on awkward problems, against a constant and a cross-validated linear model.

The excess is the default's test loss (squared error or log-loss) above that of the better of the
two, as a share of the constant's. The table lists each problem on which it is over 10%.
"""

import harness
import numpy as np
from awkward_problems import excess, problem
from joblib import Parallel, delayed

LIMIT = 0.1


def measure(seed: int) -> harness.Row:
    p = problem(seed)
    return {"seed": seed, "rows": len(p.X), "excess": excess(p), "problem": p.description}


def main() -> None:
    options = harness.parser(__doc__)
    options.add_argument("--first", type=int, default=0, help="the first seed")
    options.add_argument("--count", type=int, default=500)
    args = options.parse_args()
    seeds = range(args.first, args.first + args.count)
    rows = Parallel(-1)(map(delayed(measure), seeds))
    table = harness.Table("Exceptions, smallest first", seed=5, excess=7, problem=70)
    for row in sorted(rows, key=lambda row: row["rows"]):
        if row["excess"] > LIMIT:
            table.add(**row)
    summary = harness.Table("By size", rows=14, problems=4, exceptions=4, mean_excess=8, worst=8)
    for least, most in (5, 19), (20, 99), (100, 999), (1000, np.inf):
        if part := [row["excess"] for row in rows if least <= row["rows"] <= most]:
            summary.add(
                rows=f"{least} to {most}", problems=len(part), mean_excess=float(np.mean(part)),
                exceptions=sum(value > LIMIT for value in part), worst=max(part),
            )  # fmt: skip
    harness.save(args.output, "awkward", problems=rows)


if __name__ == "__main__":
    main()
