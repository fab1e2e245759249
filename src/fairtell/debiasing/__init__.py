"""USER (WWW 2023): inverse-propensity weights, latent confounders and the min/max game.

    propensities   p̂(i|u) and p̂(f|u,i), estimated once
    confounders    z1, z2 and z3, their treatment heads, and the model that holds them
    weights        the propensities p that the max step moves, and from them the weights 1 / (p·|I_u|)

One training step is read in four files: `game` (who moves when), `objective` (what each side wants,
and the estimators), `losses` (the pass over the model) and `step` (the cell that takes a gradient step).
`setup` builds a game.
"""
