"""The --help of the commands that take run folders."""

COMPARE = """\
usage: fairtell compare [NAME=]RUN [[NAME=]RUN ...] [--key value ...]
       fairtell compare --config_path EXPERIMENT.yaml [--key value ...]

Compare run folders, or train and score a whole experiment. Writes report.html, report.md,
tables/ (CSV and LaTeX) and figures/. Runs that differ only in their seed make one row.

  --output_path FOLDER   Default: outputs/comparison, or outputs/EXPERIMENT.
  --reference ROW        The row that the others are tested against.
  --pairs "A vs B,..."   Further pairs, tested overall and in the rare groups.

For an experiment, which goes on where it stopped:
  --config_path FILE     Or paper_tables, recipe_ablation, debiasing_study or fairness.
  --dataset_path FILE    Your own data, in place of the experiment's. Several: A,B.
  --rows A,B             Work on these rows only. The tables show all that have finished.
  --datasets A,B         Work on these data sets only.
  --seeds N              This many seeds for every row.
  --search false|paper   Skip the search, or search the paper's whole grid.
  --tables_only true     Train nothing; write the tables from what has finished.
  --overwrite true       Train again the runs whose settings or data have changed.
  --split valid          Score on validation rows, and write the report to valid/.
  Any setting of `fairtell train`, such as --epochs or --device_target, applies to every run."""

SURVEY = """\
usage: fairtell survey [NAME=]RUN [[NAME=]RUN ...] [--key value ...]
       fairtell survey FILLED_SHEET [FILLED_SHEET ...] --key_path key.json

Write a blinded, shuffled sheet.csv with the USER paper's two questions, and its key.json:
  --output_path FOLDER   Default: outputs/survey.
  --cases N              Test rows to draw.  [50]
  --seed N               Seeds the draw and the order.  [0]
  --overwrite true       Replace a survey that is already there.

Score the filled sheets, one for each judge, saved as CSV or Excel:
  --key_path FILE        The key that was written with the sheet.
  --reference ROW        The row that the others are tested against. Default: the first.
  --output_path FOLDER   Default: results, beside the key."""
