"""A transformer and a few-shot classifier for scikit-learn."""

from typing import Any, Self

import numpy as np

from sentstat.arrays import Floats
from sentstat.errors import SentstatError, needs_extra
from sentstat.integrations.model import Model, as_encoder
from sentstat.strings import as_list
from sentstat.tools.classify import Classifier

with needs_extra("sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, column_or_1d


class _TextEstimator(BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


class SentstatVectorizer(TransformerMixin, _TextEstimator):
    """A transformer from a column of texts to their embeddings by a `model`.

    With `adapt`, `fit` learns the words of its texts, as `Encoder.adapt` does.
    """

    def __init__(self, model: Model = None, adapt: bool = False) -> None:
        self.model = model
        self.adapt = adapt

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.adapt:
            self.encoder_ = as_encoder(self.model).adapt(_texts(X))
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        return (self.encoder_ if self.adapt else as_encoder(self.model)).encode(_texts(X))

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        count = as_encoder(self.model).dimensions
        return np.array([f"sentstat{index}" for index in range(count)], object)

    def __sklearn_is_fitted__(self) -> bool:
        return not self.adapt or hasattr(self, "encoder_")


class FewShotClassifier(ClassifierMixin, _TextEstimator):
    """`sentstat.Classifier` as an estimator, with this `model` and `adapt`.

    It always predicts a class. A text with no words has equal odds for all.
    """

    def __init__(self, model: Model = None, adapt: bool = True) -> None:
        self.model = model
        self.adapt = adapt

    def fit(self, X: Any, y: Any) -> Self:
        check_classification_targets(y := column_or_1d(y))
        self.classes_, numbers = np.unique(y, return_inverse=True)
        texts, order = _texts(X), np.argsort(numbers, kind="stable")
        if len(texts) != len(y):
            raise SentstatError(f"there are {len(texts)} examples but {len(y)} labels")
        examples = [texts[index] for index in order]
        self.classifier_ = Classifier(as_encoder(self.model), examples, y[order], adapt=self.adapt)
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        probabilities = self.classifier_.probabilities(_texts(X))
        probabilities[~probabilities.any(1)] = 1 / len(self.classes_)
        return probabilities

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]


def _texts(X: Any) -> list[str]:
    """`ColumnTransformer` passes a table of one column when that was named in a list."""
    if len(getattr(X, "shape", ())) == 2:
        if X.shape[1] != 1:
            raise SentstatError(f"expected one column of texts, not {X.shape[1]}")
        X = np.asarray(X)[:, 0]
    return as_list(X)
