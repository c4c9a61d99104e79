from .blocks import Block as Block
from .blocks import Source as Source
from .errors import DamageError as DamageError
from .errors import InputError as InputError
from .errors import LakeError as LakeError
from .schema import DatasetSpec as DatasetSpec
from .stages import Choice as Choice
from .stages import Stage as Stage
