import argparse
import platform

from benchmarks import card, comparing, interfaces, kernel, loops, operating, throughput

ALL = [
    kernel.kernel,
    kernel.operations,
    kernel.designs,
    kernel.models,
    loops.loops,
    card.gpu,
    card.host,
    throughput.training,
    throughput.one_worker,
    throughput.sweeps,
    throughput.grid,
    interfaces.startup,
    interfaces.probes,
    interfaces.exports,
    interfaces.recordings,
    comparing.comparisons,
    operating.fairness,
    operating.load,
    operating.soak,
    operating.scale,
]
BY_NAME = {benchmark.__name__: benchmark for benchmark in ALL}

parser = argparse.ArgumentParser(
    "python -m benchmarks",
    epilog="\n".join(f"{name:12}{benchmark.__doc__}" for name, benchmark in BY_NAME.items()),
    formatter_class=argparse.RawTextHelpFormatter,
)
parser.add_argument("names", nargs="*", help="default: all")
names = parser.parse_args().names or list(BY_NAME)
if unknown := set(names) - set(BY_NAME):
    parser.error(f"no such benchmark: {', '.join(unknown)}")
print(platform.platform(), "Python", platform.python_version())
for name in names:
    BY_NAME[name]()
