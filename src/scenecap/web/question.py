"""The query parameters that say what to describe. They mirror `caption` and `ground`."""

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from scenecap.captioner import Captioner
from scenecap.graph.user_input import (
    LONGEST_CAPTION,
    LONGEST_NOUN,
    LONGEST_PREFIX,
    check_captions,
    clean_nouns,
    parse_region,
)
from scenecap.results import Result
from scenecap.vision.seen import Seen

MOST_POINTED = 8


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    n: int = Field(5, ge=1, le=20, description="The number of captions. There may be fewer.")
    region: list[str] = Field(
        [],
        max_length=MOST_POINTED,
        description="Describe this box: X1,Y1,X2,Y2 in pixels. May be repeated.",
    )
    about: list[str] = Field(
        [],
        max_length=MOST_POINTED,
        description=f"Describe this noun, of up to {LONGEST_NOUN} characters, or list it in "
        "`not_found`. May be repeated.",
    )
    caution: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The least score of a caption; with `fast`, of a thing that it names. "
        "Default: the model's own.",
    )
    top_k: int = Field(
        0, ge=0, le=100, description="Sample each word from the K likeliest; 0 searches instead."
    )
    temperature: float = Field(
        1.0, ge=0.01, le=100, description="With `top_k`, higher gives less likely words."
    )
    seed: int = Field(0, ge=0, le=2**32, description="The same seed gives the same samples.")
    detail: bool = Field(
        False, description="One caption of several sentences. Only the default model can."
    )
    prefix: str = Field(
        "", max_length=LONGEST_PREFIX, description="Put before each caption, exactly as it is."
    )
    # Last, so that its check sees all the others.
    text: str | None = Field(
        None,
        max_length=LONGEST_CAPTION,
        description="Your own caption. Its nouns get boxes, and words without evidence are listed "
        "as `unsupported`. Nothing is written, so give no other parameter with it.",
    )

    @field_validator("region")
    @classmethod
    def _are_boxes(cls, regions: list[str]) -> list[str]:
        for region in regions:
            parse_region(region.split(","))
        return regions

    @field_validator("about")
    @classmethod
    def _are_nouns(cls, nouns: list[str]) -> list[str]:
        clean_nouns(nouns)
        return nouns

    @field_validator("text")
    @classmethod
    def _is_a_caption_alone(cls, text: str | None, others: ValidationInfo) -> str | None:
        if text is not None:
            check_captions(text)
            for name, value in others.data.items():
                if value != cls.model_fields[name].default:
                    raise ValueError(
                        f"a given caption is only grounded, so {name} would do nothing"
                    )
        return text

    def ask(self, captioner: Captioner, seen: Seen) -> Result:
        if self.text is not None:
            return captioner.ground(seen, self.text)
        regions = [parse_region(region.split(",")) for region in self.region]
        return captioner.caption(
            seen, regions=regions, **self.model_dump(exclude={"region", "text"})
        )
