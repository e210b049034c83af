"""An old name, until its last user imports `Language` itself."""

from domain.words import Language as Language
