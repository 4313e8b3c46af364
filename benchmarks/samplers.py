"""The samplers beside BlackJAX and NumPyro, on one thread.

python -m benchmarks.samplers [--only steps|draws|coverage] [--data FOLDER]

NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma XLA_FLAGS=--xla_cpu_max_isa=AVX2 holds the
compiled code to AVX2. XLA's matrix products and LAPACK ignore that, which favours the peers.
"""

from benchmarks.timing import best_in_turns, print_table, timed, use_one_thread

use_one_thread()

# ruff: noqa: E402
import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from arviz_stats.base import array_stats

from benchmarks import jax_peers
from binrrr_cli.core.links import logistic
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.types import Floats
from binrrr_cli.data import synthetic
from binrrr_cli.data.assemble import read_dataset
from binrrr_cli.data.encoding import Encoding
from binrrr_cli.methods import registry
from binrrr_cli.methods.paper import posterior, sampling, warmup
from binrrr_cli.methods.paper.chain import Chain
from binrrr_cli.methods.paper.target import Target
from binrrr_cli.methods.paper.vector.kernels import LOSSES
from binrrr_cli.stats.scaling import Scaling
from binrrr_cli.tables.reading import Reading

SIZES = (12, 8), (50, 20)
STEPS, CHAINS = 6_400, (1, 32, 128)
PAPER_METHODS = "mRRR", "LMC-logit", "LMC-H", "MALA-logit", "MALA-H"


def simulate(p: int, q: int, seed: int = 0, n: int = 100) -> synthetic.Simulated:
    """Setting II.1."""
    return synthetic.draw(
        synthetic.Design(n, p, q, 2, link="logistic"), np.random.default_rng(seed)
    )


def mala_runs(target: Target, start: Floats) -> dict[str | int, Callable[[], object]]:
    """STEPS steps of ours, and of BlackJAX's over each number of chains."""
    chain = Chain(target, start, 1 / start.size, np.random.default_rng(0))
    chain.tune_langevin(1_000, adjusted=True)
    theirs = {n: jax_peers.mala(target, start, chain.step, STEPS // n, n) for n in CHAINS}
    return {"ours": partial(chain.run, STEPS), **theirs}


def replicate(sample: synthetic.Simulated) -> None:
    problem = Problem.of(sample.training.X, sample.observed)
    for method in map(registry.find, PAPER_METHODS):
        method.run(problem, method.configure({"protocol": "published"}), np.random.default_rng(0))


def steps() -> None:
    step_rows, replicate_rows = [], []
    for p, q in SIZES:
        samples = [simulate(p, q, seed) for seed in range(5)]
        X, Y, truth = samples[0].training.X, samples[0].observed, samples[0].truth
        works = {("replicate", k): partial(replicate, sample) for k, sample in enumerate(samples)}
        for loss in LOSSES:
            runs = mala_runs(Target(X, Y, loss), truth)
            works |= {(loss, who): run for who, run in runs.items()}
        best = best_in_turns(works, rounds=15)
        step = {key: 1e6 * seconds / STEPS for key, seconds in best.items()}
        times = {loss: (step[loss, "ours"], min(step[loss, n] for n in CHAINS)) for loss in LOSSES}
        step_rows += [[p, q, loss, *pair, pair[1] / pair[0]] for loss, pair in times.items()]
        ours = np.mean([best["replicate", k] for k in range(len(samples))])
        theirs = 60_000 * times["hinge"][1] / 1e6
        replicate_rows.append([p, q, ours, theirs, theirs / ours])
    headers = ["p", "q", "loss", "binrrr", "BlackJAX", "ratio"]
    print_table("Microseconds for one MALA step, n = 100", headers, step_rows)
    headers = ["p", "q", "mRRR and four chains", "BlackJAX, 60,000 hinge steps", "ratio"]
    print_table("Seconds for one replicate under `published`", headers, replicate_rows)


def targets(data: Path | None) -> Iterator[tuple[str, Target]]:
    for loss in LOSSES:
        for p, q in SIZES:
            sample = simulate(p, q)
            yield f"p = {p}, q = {q}", Target(sample.training.X, sample.observed, loss)
        if data:
            table = read_dataset(data / "eucalypts/X.csv", data / "eucalypts/Y.csv", Reading())
            X = Encoding.learn(table.inputs)[1].X
            yield "eucalypts", Target(Scaling.learn(X).apply(X), table.Y, loss, intercept=True)


def rate(seconds: float, draws: Floats) -> float:
    return float(array_stats.ess(draws, chain_axis=0, draw_axis=1).min()) / seconds


def our_rate(target: Target, sampler: posterior.Sampler) -> float:
    lengths, rng = sampling.Settings().lengths(target.cost), np.random.default_rng(0)
    seconds, sample = timed(lambda: posterior.sample(target, sampler, *lengths, rng))
    return rate(seconds, sample.draws)


def nuts_rate(target: Target) -> float:
    """The better of a diagonal and, where warm-up can estimate it, a dense mass matrix."""
    rng = np.random.default_rng(0)
    starts = np.array([warmup.start(target, rng).position for _ in range(posterior.CHAINS)])
    choices = (False, True) if starts[0].size <= 200 else (False,)
    return max(rate(*timed(jax_peers.nuts(target, starts, 500, 1_000, dense))) for dense in choices)


def draws(data: Path | None) -> None:
    rows = []
    for name, target in targets(data):
        hmc, mala, nuts = our_rate(target, "HMC"), our_rate(target, "MALA"), nuts_rate(target)
        rows.append([name, target.loss, hmc, mala, nuts, hmc / nuts])
    title = "Effective draws per second: worst coefficient, weight = tau = 1, warm-up counted"
    print_table(title, ["data", "loss", "HMC", "MALA", "NumPyro NUTS", "HMC / NUTS"], rows)


def covered(name: str, p: int, q: int, seed: int) -> float:
    method, sample = registry.find(name), simulate(p, q, seed, n=200)
    problem, rng = Problem.of(sample.training.X, sample.observed), np.random.default_rng(seed)
    X = sample.new.X[:200]
    lower, upper = method.run(problem, method.configure(), rng).interval(X, 0.9)
    truth = logistic(X @ sample.truth)
    return float(np.mean((lower <= truth) & (truth <= upper)))


def coverage() -> None:
    rows = []
    cases = [(name, SIZES[0], 20) for name in ("HMC-logit", "HMC-H", "MALA-logit", "MALA-H")]
    cases += [(name, size, 100) for size in SIZES for name in ("linear", "auto")]
    for name, size, runs in cases:
        shares = 100 * np.array([covered(name, *size, seed) for seed in range(runs)])
        rows.append([name, *size, runs, shares.mean(), shares.std(ddof=1) / np.sqrt(runs)])
    title = "True probabilities of new rows inside their 90% interval: II.1, n = 200"
    print_table(title, ["method", "p", "q", "runs", "percent", "standard error"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder that holds eucalypts/X.csv and Y.csv")
    parser.add_argument("--only", choices=["steps", "draws", "coverage"])
    options = parser.parse_args()
    sampling.prepare()
    for name, part in {
        "steps": steps,
        "draws": lambda: draws(options.data),
        "coverage": coverage,
    }.items():
        if options.only in (None, name):
            part()


if __name__ == "__main__":
    main()
