"""`python -m fairtell.config > default_config.yaml` writes that file from the declarations."""

from fairtell.config.loading import declared_yaml

if __name__ == "__main__":
    print(declared_yaml(), end="")
