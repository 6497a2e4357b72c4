"""What a paid agent or judge charges."""

from pydantic import Field

from evalrepo.definitions.model import Model

_MILLION = 1_000_000


class Prices(Model):
    """In one currency of your choice. A run with prices asks for confirmation."""

    input: float = Field(0, ge=0, allow_inf_nan=False, description="For a million input tokens.")
    output: float = Field(0, ge=0, allow_inf_nan=False, description="For a million output tokens.")
    call: float = Field(0, ge=0, allow_inf_nan=False, description="For each call.")

    def of(self, input_tokens: float, output_tokens: float) -> float:
        return self.call + (self.input * input_tokens + self.output * output_tokens) / _MILLION
