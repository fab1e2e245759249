"""USER (WWW 2023): inverse-propensity weights, latent confounders and the min/max game."""
