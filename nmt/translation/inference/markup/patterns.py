"""What counts as markup. No pattern looks past the start of the next of its kind, so a search is linear."""

import re

# The model's guards see a placeholder as one character of the private use area. Its quarter says what it is like.
FIRST_SYMBOL, SYMBOLS_A_KIND = 0xE000, 0x400
HELD = "\ue000-\uefff"
NUMERIC = "\ue400-\ue7ff\uec00-\uefff"  # it stands for a number
ORDERED = "\ue800-\uefff"  # it takes the next argument, so it must not pass another such one
HELD_SYMBOL = re.compile(f"[{HELD}]")

_SPEC = r"(?:\d+\$)?[-+#0']*+(?:\d++|\*(?:\d+\$)?)?(?:\.(?:\d++|\*(?:\d+\$)?)?)?"
PRINTF = rf"""
    %%
  | (?!(?:(?<=[\d⚀-⚃])|(?<=[\d⚀-⚃]\s))%[\ :])                  # not 25 % d'eux, 25 %:iin
    (?:(?<![\d⚀-⚃])|(?!%(?:[-'a-z][a-z]|a\b)))%(?:              # nor 50%off, 60%-of-GDP
        [A-Z_]{{3,}}\w*+%? | \w++%(?![\w%(<#*.'+-])             # %PRODUCTNAME, %path%
      | \{{[\w.]+\}}                                            # Ruby
      | (?:\([\w. -]+\)|<[a-z_]+>)?{_SPEC}(?:<PRI\w+>|(?:hh|ll|[hlLqjzt])(?=[diouxXfFeEgGaAcsn])\w|[A-Za-z@])
      | \ \d*+(?:\.\d++)?[dif]\b
      | [_^:]++[A-Za-z] | \([\w:=,.-]+\) | [1-9]\b              # strftime, git, Qt
    )
"""
_BRACES = r"""
    [$#]?\{\{\{?(?:[^{}]|\{[^{}]*+\})*+\}\}\}?                  # {{user}}, {{ url({'page': 1}) }}
  | [$#]\{(?:[^{}]|\{[^{}]*+\})*+\}                             # ${dir}, ${a:-${b}}
  | \{(?:\ ?[\w$@#/\\*-][\w.\[\]$@/\\&()|=-]*+\ ?(?:(?:[:!]|,\ ?(?:number|date|time|spellout|-?\d))[^{}]*+)?
        | [:!][^{}\s]*+)?\}                                     # {}, {0}, {name:>8}, {n, number}, {\i1}
"""
_SHELL = r"\$t?\([^()\s][^()]*+\) | (?<![A-Z])\$(?:[A-Za-z_]\w*+\$?|[@*#?](?!\w))"
_CODE = r"(?<![\w`])(?:```[^`]++```|``(?:[^`']|'(?!')|`(?!`))++``|`(?:[^`\s][^`]*+(?<!\s)|\s[^`]*+)`)"
_ASIDE = r"[A-Za-z]++\ [^-]{1,80}+(?<=\w)"  # he waited --and waited-- for it; but: -a for in- and output
_OPTION = rf"""
    (?<![^\s(\[|/,'"“„«‘=`])(?:
        --(?!{_ASIDE}--(?![\w-]))(?:\[no-\])?[A-Za-z][A-Za-z0-9_-]*+(?:\[?=(?:<[\w-]++>|[\w/:.,-]*\w)?\]?(?<![^\[]=\]))?
      | -(?!{_ASIDE}-(?![\w-]|\ and\b|\ or\b))
        (?:[a-z][A-Za-z]{{0,2}}|[A-Z](?=,\ -|\ \ )|(?<=[^.!?]\S-|[^.!?]\ -)[A-Z]{{1,3}})(?![\w'’-])   # but not: -I see.
    )
"""
PLACEHOLDER = f"{PRINTF} | {_BRACES} | {_SHELL} | {_CODE} | {_OPTION}"

_ATTRIBUTE = r"""\s++[A-Za-z_:@][\w:.@-]*+(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|(?:[^\s"'<>/]|/(?!>))++))?"""
TAG = rf"""
    <(?P<closes>/)?(?P<name>[A-Za-z][\w:.-]*+|\d{{1,3}})(?:=[^\s<>]++)?           # <color=red> too
    (?P<attributes>(?:{_ATTRIBUTE}){{0,64}}+)\s*+(?P<void>/)?>
"""
ENTITY = r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|\#\d{1,7}|\#[xX][0-9A-Fa-f]{1,6});"
ICU = r"\{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,"
_TIME = r"(?:\d+:)?\d\d:\d\d[,.]\d{3}"

MARKUP = re.compile(
    rf"""
    (?P<timing>\A{_TIME}\ -->\ {_TIME}(?:\ +\w+:\S+)*)
  | (?P<address>\b(?:[a-z]{{2,10}}://|www\.)(?:[^\s<>"`*()\[\]{{}}]|\{{\w*\}}|\([^\s()]*\))++)
  | (?P<silent><!--(?:(?!<!--).)*?--> | <[?!][^<>]*+> | \{{%[^{{}}]*%\}} | <%(?!=)[^<>]*%>
      | \\[nrt](?![a-z]) | (?<=[a-z][.,!?])\\n)
  | (?P<line_end>[\n\r\v\f\x1c-\x1e\x85\u2028\u2029])
  | (?P<tag>{TAG})
  | (?P<icu>{ICU})
  | (?P<name_with_and>\b[A-Z]{{1,3}}&amp;[A-Z]{{1,3}}\b)                 # R&amp;D
  | (?P<entity>{ENTITY})
  | (?P<placeholder>
        {PLACEHOLDER}
      | <%=[^<>]*%> | <(?:[a-z]{{2,10}}://|[\w.+-]++@)[^\s<>]*+> | [{HELD}]
      | (?:\b[A-Z]:)?(?:\\[\w.-]*\w)++                                      # C:\Users, \alpha
      | \b__\w+__\b | && | \\\([\w.]++\) | \[\[\w++\]\]
      | (?<![^\s("]) @?:[a-z]\w*+(?:\.\w++)*+(?::(?![^\s.,!?]))?            # :attribute, @:menu.open, :smile:
      | (?<![\w-])(?:[A-Za-z_][\w-]*+=|[a-z]++:(?=[a-z]))[\w/-]++(?:\.\w++)*+   # key=value, align:start
    )
  | (?P<code_tag>\[(?P<code_closes>/)?(?P<code_name>[a-z]{{1,8}})(?:=[^\[\]]*+)?\](?!\())   # BBCode
  | (?P<link>!?\[) | (?P<link_end>\]\((?:[^()\s]|\([^()\s]*+\))++(?:\ "[^"]*+")?\))
  | (?P<emphasis>(?<![\w*~])(?:\*{{1,3}}|_{{1,2}}|~~)(?=[^\W_]|["“<%{{`\[$]))
  | (?P<emphasis_end>(?<=[^\s*_~/])(?:\*{{1,3}}|_{{1,2}}|~~)(?![\w*~]))
  | (?P<count>\#) | (?P<brace>\}}) | (?P<angle>>)
  | (?P<plain>[A-Za-z]++(?:\ [A-Za-z]++(?=\ ))*+)                           # passed over in one step
    """,
    re.VERBOSE,
)

SPACES = " \t\xa0\u2000-\u200a\u202f\u3000"
# Indents, the markers of lists, quotes and headings, dialogue dashes, and a column of options before their help.
_LEAD = re.compile(
    rf"""[{SPACES}]*+(?:
        (?:[-+*•‣◦▪·–—]|\#{{1,6}}|\[[ xX]\]|\d{{1,3}}(?:\.\d{{1,3}})*+[.)]|\(?(?:[a-z]|[ivx]{{2,4}}|\d{{1,3}})\))
        [{SPACES}]++
      | >++(?![=\d]|\ \d)[{SPACES}]*+
      | [-–—](?=[A-ZÀ-ÞА-Я¿¡"“])
      | [{HELD}](?:,?\ ?[{HELD}A-Z=\[\]])*+(?:\t|\ \ )[{SPACES}]*+
    )*+""",
    re.VERBOSE,
)
# Most lines have none of this, and one quick search tells.
MAY_HAVE_MARKUP = re.compile(rf"[-<%{{$&`\\*_~\[=:{HELD}](?<!\w-)(?<!:(?= ))").search


def lead_of(text: str) -> str:
    match = _LEAD.match(text)
    return match[0] if match else ""
