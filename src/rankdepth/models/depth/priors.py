"""The depth model's default priors. The model card gives the reason for each."""

from rankdepth.inference.priors import Prior, Priors, log_normal, normal

DEPTH_PRIORS: Priors = {
    "form": Prior("Odds", {"p_cliff": 0.25, "p_background": 0.25}, "choice"),
    "depth": Prior("Harmonic", {"p_zero": 0.5, "offset": 10.0}, "stage"),
    "level": normal(-1.0, 2.0),
    "slope": normal(-0.5, 0.5),
    "wiggle_variance": Prior("InverseGamma", {"alpha": 3.0, "beta": 0.6}, "positive"),
    "stray": Prior("Beta", {"alpha": 1.0, "beta": 19.0}, "share"),
    "background": log_normal(0.0, 1.0),
    "midpoint_place": normal(0.6, 0.15),
    "width": log_normal(-1.4, 0.9),
    "fall_step": normal(0.0, 0.4),
    "scatter": log_normal(-0.3, 1.2),
    "knee": log_normal(-0.5, 1.2),
    "opposed": log_normal(-4.5, 1.5),
    "background_level": normal(0.0, 1.0),
    "background_slope": normal(0.0, 0.4),
    "background_roughness": log_normal(-0.9, 0.5),
    "background_power": normal(0.0, 0.1),
    "background_bend": normal(0.0, 0.3),
}
