"""Every setting, declared once, in a file for each subject.

After a change here, run `python -m fairtell.config > default_config.yaml`.
"""
