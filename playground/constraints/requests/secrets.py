"""Blank out the keys in a pasted request, before the text is kept. The page's script uses the same patterns."""

import re

LOOKS_LIKE_A_REQUEST = r"""\bcurl(?:\.exe)?\s|\b(?:messages|prompt|input|headers)["']?\s*[:=]|^\s*https?://"""
# In each, the first group stays and the second is the secret.
SECRETS = (
    r"""((?:-H|--header)[\s=]*[$^]?['"]?\s*(?:[\w-]*(?:authorization|key|token)|cookie)\s*:\s*)([^'"\n^]+)""",
    r"""(\s(?:-u|--user|--oauth2-bearer)[\s=]+['"]?)([^\s'"]+)""",
    r"""(\b(?:authorization|x-api-key|api[-_]?key)['"]?\s*[:=]\s*f?['"])([^'"\n]+)""",
    r"""(\b[A-Z_]{0,40}(?:API_KEY|TOKEN)=['"]?)([^\s'"]+)""",
    r"""(https?://)([^\s/@'"]+)(?=@)""",
    r"""([?&](?:api[-_]?)?(?:key|token)=)([^\s&'"]+)""",
)


def without_secrets(text: str) -> str:
    """The same length, so that every offset stays."""
    if re.search(LOOKS_LIKE_A_REQUEST, text, re.IGNORECASE):
        for pattern in SECRETS:
            text = re.sub(pattern, lambda found: found[1] + "*" * len(found[2]), text, flags=re.IGNORECASE)
    return text
