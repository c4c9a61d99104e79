import sys

from benchmarks.survey import commands, functions

PARTS = {
    "functions": functions.survey,
    "small": lambda: commands.survey_lake("560 profiles in 4 batches", scans=5, lines=7),
    "many": lambda: commands.survey_lake(
        "1,000 batches more", scans=5, lines=7, small_batches=1000
    ),
    "large": lambda: commands.survey_lake("20,000 profiles in 4 batches", scans=25, lines=50),
    "start": commands.survey_start,
}

for name in sys.argv[1:] or PARTS:
    PARTS[name]()
