"""The optimiser that trains steering models in few steps."""

import keras
from keras import ops

from steerproof.models.settings import Training
from steerproof.network.description import Tensor

WARM_UP = 0.1  # of the steps


class ConvolutionMuon(keras.optimizers.Muon):
    """Muon's orthogonalised steps for the convolutions, and Adam's for the rest.

    Keras has it the other way round. Here the convolutions are what learns slowly, and as
    matrices they are small, whereas orthogonalising a dense kernel would cost more than the step.
    """

    def _should_use_adamw(self, variable: Tensor) -> bool:
        return len(variable.shape) != 4

    def zeropower_via_newtonschulz5(self, x: Tensor, steps: int) -> Tensor:
        return ops.reshape(super().zeropower_via_newtonschulz5(as_matrix(x), steps), x.shape)

    def lr_adjust(self, x: Tensor) -> Tensor:
        return ops.reshape(super().lr_adjust(as_matrix(x)), x.shape)


def as_matrix(kernel: Tensor) -> Tensor:
    return ops.reshape(kernel, (-1, kernel.shape[-1]))


def optimiser(settings: Training) -> keras.Optimizer:
    warm_up = int(WARM_UP * settings.steps)
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, settings.steps - warm_up, warmup_target=settings.learning_rate, warmup_steps=warm_up
    )
    return ConvolutionMuon(
        rate,
        momentum=0.9,
        rms_rate=0.4,
        global_clipnorm=1.0,
        weight_decay=None,
        adam_weight_decay=None,
    )
