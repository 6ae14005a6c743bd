"""Public data sets, prepared for a model. Columns are taken by name, as known copies differ."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from multifair.core.errors import InputError
from multifair.datasets.dataset import Dataset
from multifair.datasets.sources import Folder, find_predictions, open_raw

_UCI = "UCI Machine Learning Repository, CC BY 4.0."


def load_bar(folder: Folder = None) -> Dataset:
    """Load bar passage: 22,406 law graduates, three exam outcomes, white or not.

    The features were all known before the exam. The 16 rows with no race count as non-white, as
    in Putzel and Lee (2022).

    Parameters
    ----------
    folder : path, optional
        A data folder, in place of ``MULTIFAIR_DATA``. With neither, download and cache.

    Examples
    --------
    >>> load_bar().group.value_counts().to_dict()  # doctest: +SKIP
    {'white': 18715, 'non-white': 3691}
    """
    raw = pd.read_csv(open_raw("bar_pass_prediction.csv", folder))
    raw = raw[raw["bar"] != "e non-Grad"].reset_index(drop=True)
    data = _prepare(
        raw[["lsat", "ugpa", "zfygpa", "zgpa", "tier", "fam_inc", "parttime", "male"]],
        y=raw["bar"],
        group=np.where(raw["race"] == 7, "white", "non-white"),
        credit="Wightman 1998, LSAC National Longitudinal Bar Passage Study.",
    )
    return _with_predictions(data, "bar", folder)


def load_cannabis(folder: Folder = None) -> Dataset:
    """Load cannabis use: 1,885 respondents, when they last used it, white or not.

    The features are demographics and personality scores, as the publishers quantified them.

    Parameters
    ----------
    folder : path, optional
        A data folder, in place of ``MULTIFAIR_DATA``. With neither, download and cache.

    Examples
    --------
    >>> sorted(set(load_cannabis().y))  # doctest: +SKIP
    ['last year', 'never', 'not last year']
    """
    names = ["age", "gender", "education", "country", "ethnicity", "neuroticism", "extraversion"]
    names += ["openness", "agreeableness", "conscientiousness", "impulsiveness", "sensation"]
    raw = pd.read_csv(open_raw("drug_consumption.data", folder), header=None)
    answers = raw.iloc[:, 1:13].set_axis(names, axis=1)
    use = raw[18]
    data = _prepare(
        answers.drop(columns="ethnicity"),
        y=np.select([use == "CL0", use <= "CL2"], ["never", "not last year"], "last year"),
        group=np.where(np.isclose(answers["ethnicity"], -0.31685), "white", "non-white"),
        credit=f"Fehrman, Egan & Mirkes 2015, Drug Consumption (Quantified). {_UCI}",
    )
    return _with_predictions(data, "cannabis", folder)


def load_obesity(folder: Folder = None) -> Dataset:
    """Load obesity: 1,490 rows, five weight classes, by gender.

    Height and weight define the class, so they are not features. The two heaviest classes, each
    almost all of one gender, are left out, as in Putzel and Lee (2022). The publishers
    synthesised 77% of their rows from the others.

    Parameters
    ----------
    folder : path, optional
        A data folder, in place of ``MULTIFAIR_DATA``. With neither, download and cache.

    Examples
    --------
    >>> load_obesity().y.nunique()  # doctest: +SKIP
    5
    """
    raw = pd.read_csv(open_raw("ObesityDataSet_raw_and_data_sinthetic.csv", folder))
    heaviest = raw["NObeyesdad"].isin(["Obesity_Type_II", "Obesity_Type_III"])
    raw = raw[~heaviest].reset_index(drop=True)
    data = _prepare(
        raw.drop(columns=["NObeyesdad", "Gender", "Height", "Weight"]),
        y=raw["NObeyesdad"],
        group=raw["Gender"],
        credit=f"Palechor & de la Hoz Manotas 2019, Estimation of Obesity Levels. {_UCI}",
    )
    return _with_predictions(data, "obesity", folder)


def load_parkinsons(folder: Folder = None) -> Dataset:
    """Load Parkinson's telemonitoring: 5,875 voice recordings, three severities, by sex.

    The recordings are of only 42 people, and age nearly identifies them. Split by ``subject``,
    or a model is tested on the people that it was trained on. The severity is cut from the total
    UPDRS score, so neither that nor its motor part is a feature.

    Parameters
    ----------
    folder : path, optional
        A data folder, in place of ``MULTIFAIR_DATA``. With neither, download and cache.

    Examples
    --------
    >>> load_parkinsons().subject.nunique()  # doctest: +SKIP
    42
    """
    raw = pd.read_csv(open_raw("parkinsons_updrs.data", folder))
    score = raw["total_UPDRS"]
    data = _prepare(
        raw.drop(columns=["subject#", "sex", "motor_UPDRS", "total_UPDRS"]),
        y=np.select([score < 22.2, score < 36.4], ["Mild", "Moderate"], "Severe"),
        group=np.where(raw["sex"] == 1, "female", "male"),
        credit=f"Tsanas, Little, McSharry & Ramig 2009, Parkinsons Telemonitoring. {_UCI}",
        subject=raw["subject#"].rename("subject"),
    )
    return _with_predictions(data, "parkinsons", folder)


def load_compas(folder: Folder = None) -> Dataset:
    """Load COMPAS: 7,214 defendants, charged again within two years (1) or not (0).

    The groups are ``African-American`` and ``Other``. The features are age band, sex, priors and
    charge degree. ``details`` has race in full, sex, age, COMPAS's own ``decile_score``, and
    ``analysed``, which marks the 6,172 rows that ProPublica kept. The publisher's file names
    the defendants; no name is loaded.

    Parameters
    ----------
    folder : path, optional
        A data folder, in place of ``MULTIFAIR_DATA``. With neither, download and cache.

    Examples
    --------
    >>> compas = load_compas()  # doctest: +SKIP
    >>> len(compas.take(compas.details.analysed))  # doctest: +SKIP
    6172
    """
    raw = pd.read_csv(open_raw("compas-scores-two-years.csv", folder))
    analysed = raw["days_b_screening_arrest"].between(-30, 30)
    return _prepare(
        raw[["age_cat", "sex", "priors_count", "c_charge_degree"]],
        y=raw["two_year_recid"],
        group=raw["race"].where(raw["race"] == "African-American", "Other"),
        credit="Angwin, Larson, Mattu & Kirchner 2016, Machine Bias. ProPublica.",
        details=raw[["race", "sex", "age", "decile_score"]].assign(analysed=analysed),
    )


def load_adult(folder: Folder = None) -> Dataset:
    """Load Adult: 48,842 census records, income ``<=50K`` or ``>50K``, by sex.

    An unknown answer is a category of its own, and the survey weight is not a feature.
    ``details`` has race, occupation, and ``test``, which marks the publisher's test rows.

    Parameters
    ----------
    folder : path, optional
        A data folder, in place of ``MULTIFAIR_DATA``. With neither, download and cache.

    Examples
    --------
    >>> int(load_adult().details.test.sum())  # doctest: +SKIP
    16281
    """
    names = ["age", "workclass", "fnlwgt", "education", "education_num", "marital_status"]
    names += ["occupation", "relationship", "race", "sex", "capital_gain", "capital_loss"]
    names += ["hours_per_week", "native_country", "income"]
    parts = [
        pd.read_csv(open_raw(name, folder), names=names, skipinitialspace=True, comment="|")
        for name in ("adult.data", "adult.test")
    ]
    raw = pd.concat(parts, ignore_index=True).replace("?", "Unknown")
    return _prepare(
        raw.drop(columns=["income", "sex", "fnlwgt", "education"]),  # education_num says the same
        y=raw["income"].str.rstrip("."),
        group=raw["sex"],
        credit=f"Becker & Kohavi 1996, Adult. {_UCI}",
        details=raw[["race", "occupation"]].assign(test=raw.index >= len(parts[0])),
    )


def load_fico(folder: Folder = None) -> Dataset:
    """Load the FICO tables as weighted rows: a credit score, repaid (1) or not (0), by race.

    Each group and score has one repaid and one defaulted row. ``weight`` is the number of people
    that a row stands for, 174,047 in all: pass it as ``sample_weight`` everywhere.

    Parameters
    ----------
    folder : path, optional
        A data folder, in place of ``MULTIFAIR_DATA``. With neither, download and cache.

    Examples
    --------
    >>> list(load_fico().frame)  # doctest: +SKIP
    ['score', 'repaid', 'group', 'weight']
    """
    totals, cumulative, defaulting = (
        pd.read_csv(open_raw(f"fico/{name}.csv", folder), index_col=0)
        .rename(columns={"Non- Hispanic white": "White"})
        .rename_axis(index="score", columns="group")
        for name in ("totals", "transrisk_cdf_by_race_ssa", "transrisk_performance_by_race_ssa")
    )
    people = cumulative.diff().fillna(cumulative) / 100 * totals.iloc[0]
    outcomes = {0: people * defaulting / 100, 1: people * (100 - defaulting) / 100}
    rows = pd.concat(outcomes, names=["repaid"]).stack().rename("weight").reset_index()
    return Dataset(
        rows[["score"]],
        rows["repaid"],
        rows["group"],
        "TransRisk score tables as used by Hardt, Price & Srebro 2016, from fairmlbook.org.",
        weight=rows["weight"],
    )


def _prepare(features: pd.DataFrame, *, y: Any, group: Any, credit: str, **more: Any) -> Dataset:
    """Turn categories into indicators; fill each gap with the median, and flag it."""
    X = pd.get_dummies(features, drop_first=True).astype(float)
    missing = X.isna().loc[:, X.isna().any()].add_suffix("_missing").astype(float)
    X = pd.concat([X.fillna(X.median()), missing], axis=1)
    return Dataset(X, pd.Series(y, name="y"), pd.Series(group, name="group"), credit, **more)


def _with_predictions(data: Dataset, name: str, folder: Folder) -> Dataset:
    path = find_predictions(name, folder)
    if path is None:
        return data
    table = pd.read_csv(path)
    if not all(np.array_equal(table.get(column.name), column) for column in (data.y, data.group)):
        raise InputError(
            f"{path} is not a table of predictions for these {len(data):,} rows: its y and group "
            "columns must match them in order. Restore the file or remove it."
        )
    credit = f"{data.credit} Predictions: Putzel & Lee 2022, Apache-2.0."
    return replace(data, predictions=table, credit=credit)
