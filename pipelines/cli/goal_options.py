"""The options of every command that gives advice: the target, and the machine's limits."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from lakehouse.errors import InputError
from pipelines.cli.option_groups import option_groups

if TYPE_CHECKING:
    from pipelines.tape.decisions.advice.settings import Limits, Target


def _target(
    dic: Annotated[float | None, typer.Option(help="The target DIC. Default: 0.9.")] = None,
    bonding: Annotated[
        float | None, typer.Option(help="A target degree of bonding, in place of DIC.")
    ] = None,
    share: Annotated[float, typer.Option(help="Of the profiles that must reach it.")] = 0.95,
    max_degradation: Annotated[float, typer.Option(help="For the worst profile.")] = 0.001,
) -> "Target":
    from pipelines.tape.decisions.advice.settings import Target

    if bonding is None:
        return Target(Target.value if dic is None else dic, "dic", share, max_degradation)
    if dic is not None:
        raise InputError("Give one target: --dic or --bonding.")
    return Target(bonding, "bonding", share, max_degradation)


def _limit(text: str) -> Any:
    return typer.Option(metavar="LOW:HIGH", help=f"{text} One value fixes it.")


def _limits(
    speed: Annotated[str | None, _limit("The machine's speeds, in mm/s.")] = None,
    pressure: Annotated[str | None, _limit("Its pressures, in MPa.")] = None,
    force: Annotated[str | None, _limit("Or its roller's force, in N.")] = None,
    flux: Annotated[str | None, _limit("Its heater's absorbed flux, in W/mm².")] = None,
    power: Annotated[str | None, _limit("Or its heater's absorbed power, in W.")] = None,
    nip_temperature: Annotated[str | None, _limit("In °C, if the process has no heater.")] = None,
) -> "Limits":
    from pipelines.tape.decisions.advice.settings import Limits

    return Limits(
        speed_mm_s=_span("speed", speed),
        pressure_mpa=_span("pressure", pressure),
        roller_force_n=_span("force", force),
        heater_flux_w_mm2=_span("flux", flux),
        heater_power_w=_span("power", power),
        nip_temperature_c=_span("nip-temperature", nip_temperature),
    )


def _span(option: str, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    low, colon, high = text.partition(":")
    try:
        return float(low), float(high if colon else low)
    except ValueError:
        raise InputError(
            f"--{option} {text} cannot be used. Give LOW:HIGH or one number, without units."
        ) from None


with_goal_options = option_groups(target=_target, limits=_limits)
"""Goes right above a command's function, which takes `target` and `limits`."""
