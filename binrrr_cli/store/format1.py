"""A model of format 1, as the records of format 2.

Format 1 held the fields of the classes of release 0.1.0, and left the numbers written out here to
its code. Its hashes of the training rows are dropped. Its landmarks, neighbours and donors are
training rows, and must stay for it to predict as it did.
"""

from typing import Any

import numpy as np

State = dict[str, Any]


def migrated(node: State) -> State:
    old = _decoded(node)
    encoding = old["encoding"]
    kinds = zip(encoding["names"], encoding["levels"], strict=True)
    roles = {
        "covariates": encoding["names"],
        "categories": [name for name, levels in kinds if levels is not None],
        "id_name": old["id_name"],
        "na": old["na"],
    }
    imputer = encoding["imputer"] | {"largest_score": 5.0}
    if donors := imputer["donors"]:
        imputer["donors"] = donors | {"centres": donors["rows"], "unknown_distance": 0.95}
    encoding = encoding | {"imputer": imputer, "gap_draws": 0}
    return old | {"roles": roles, "encoding": encoding, "fit": _fit(old["fit"])}


def _decoded(node: Any) -> Any:
    match node:
        case list(items) | {"list": items}:  # not [*items], which matches an array too
            return [_decoded(item) for item in items]
        case {"float": text}:
            return float(text)
        case {"dict": items}:
            return dict(_decoded(items))
        case {"class": tag, "fields": fields}:
            return {"kind": tag} | {key: _decoded(item) for key, item in fields.items()}
    return node


def _fit(old: State) -> State:
    kind = old["kind"].removesuffix("-fit")
    if kind not in ("auto", "factor"):
        return old | {"kind": kind}
    return {
        "kind": "auto",
        "blend": _blend(old["parts"]) if kind == "auto" else None,
        "factors": old["factors"] | {"rounds": 12},
        "limits_about_estimate": True,
    }


def _blend(old: State) -> State:
    linear, curved, *near, tilt, shift = old["weights"].tolist()
    parts, weights = [_linear(old["linear"])], {"linear": linear}
    if old["curves"]:
        parts.append(_curves(old["curves"]))
        weights["curves"] = curved
    rates, observed = old["rates"], old["observed"]
    if old["neighbours"]:
        parts.append(_neighbours(old["neighbours"], rates, np.array(near) / sum(near)))
        weights["neighbours"] = sum(near)
    switched, share = old["linear"]["posterior"]["switched"], linear / max(sum(weights.values()), 1)
    return {
        "parts": parts,
        "weights": weights,
        "tilt": tilt,
        "shift": shift,
        "rates": rates,
        "rate_variances": 1 / ((observed + 1) * rates * (1 - rates)),
        "least_variances": np.zeros_like(rates),
        "switched": share * switched,
        "switched_sd": share * (4 * switched / max(int(observed.sum()), 1)) ** 0.5,
    }


def _linear(old: State) -> State:
    posterior = _posterior(old["posterior"], old["row_space"], 0.0)
    return {"kind": "linear", "scaling": old["scaling"], "posterior": posterior}


def _curves(old: State) -> State:
    kernel, length = old["kernel"], old["usual_length"]
    return {
        "kind": "curves",
        "distance": kernel["metric"],
        "landmarks": kernel["places"],
        "usual_length": length,
        "posterior": _posterior(old["posterior"], kernel["whitener"], max(length - 1, 0)),
    }


def _neighbours(old: State, rates: np.ndarray, shares: np.ndarray) -> State:
    return {
        "kind": "neighbours",
        "distance": old["metric"],
        "centres": old["places"],
        "counts": np.stack([old["labels"] > 0, old["labels"] < 0], axis=1).astype(np.float32),
        "prior_counts": 0.02 * np.stack([rates, 1 - rates]),
        "sharpness": old["sharpness"],
        "shares": shares,
        "reach": np.inf,
    }


def _posterior(old: State, span: np.ndarray | None, row_noise: float) -> State:
    """Its means were whitened, as slopes = T·Ξ·Vᵀ with the intercepts in a last row of Ξ."""
    means, features, responses = (
        old["whitened"].astype(float),
        old["feature_basis"],
        old["response_basis"],
    )
    means = means if responses is None else means @ responses.T
    slopes, usual = (
        means[:-1] if features is None else features @ means[:-1],
        old["level"] + means[-1],
    )
    return old | {
        "intercepts": usual - old["centre"] @ slopes,
        "slopes": slopes if span is None else span @ slopes,
        "usual_scores": usual,
        "span": span,
        "uncertainty": old["uncertainty"] * old["dispersions"],
        "unseen_variances": old["unseen_variance"] * old["dispersions"],
        "steepness_variances": old["scale_variances"],
        "row_noise": row_noise,
    }
