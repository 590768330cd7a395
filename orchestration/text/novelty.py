"""Telling a new point from an echo or a pleasantry. In doubt it is new: an extra round costs less than a lost point."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from orchestration.text import words

# A sentence is an echo when this share of its terms stands in one earlier sentence.
ECHO_SHARE = 0.75
# With fewer terms than this, and no number, a sentence makes no point.
FEWEST_TERMS = 2

_EMPTY_ENGLISH = """
a an the this that these those it its it's that's there here i i'm i've i'd i'll me my mine we we're our us you you're
your he she they them their is are was were be been being am do does did have has had will would can could should
of to in on at by for with from as and or but so if then than also too very really just still all both each what which
about again indeed yes yeah ok okay well much more else further now same such sure not no don't nothing none new
thanks thank great good excellent nice fair valid strong point points agree agreed agreeing agreement concur right
correct exactly absolutely totally fully completely definitely said say says add adding made make makes sense think
believe appreciate insight insights insightful helpful thoughtful everyone everybody colleague colleagues others
position view opinion stand stands remain remains unchanged keep hold change changed previous earlier above
argument arguments convinced convincing persuaded support second majority consensus go going along choice best
sharing raised raising comment comments analysis perspective discussion spot sounds love like n
noted understood ditto lgtm got likewise seconded
"""
_EMPTY_WORDS = frozenset(_EMPTY_ENGLISH.split())
_EMPTY_CHINESE = re.compile(
    "没有?(?:什么)?(?:新的?|其他|更多|别的)?(?:要|可|需要)?(?:补充|意见|观点|异议|内容)|不变|不错|没错"
    "|收到|明白|了解|同意|赞同|赞成|支持|附议|认同|楼上|上面|以上|前面|谢谢|感谢|分享|大家|各位|我们|你们|观点|看法|意见|立场|分析|道理"
    "|完全|非常|十分|确实|的确|正确|认为|觉得|保持|维持|坚持|仍然|依然|补充|说服|选择|这个|一点|精彩|到位"
    "|[我你您他她它的得地了是很也都对好说讲啊呀吧呢吗嗯有太棒和与]"
)
_PLUS_ONE = re.compile(r"(?<![\w$€£])[+＋] ?(?:1|100|10086)(?![\d%]|[.,]\d| (?!to\b|on\b|for\b|from\b)\w)")
# Like a figure, one such word can turn a sentence around while the rest of it stays.
_PIVOTS = re.compile(
    r"\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve|twenty|fifty|hundred|thousand|million|billion|half|twice"
    r"|more|less|fewer|high|low|increas|decreas|reduc|rais|cheap|expensive|fast|slow|better|worse|before|after|easy|easi"
    r"|hard|large|small|over|under|un[a-z]{4}|impossible|insecure)"
    "|[二两三四五六七八九十百千万亿半]+|便宜|[高低多少快慢增减贵难易]"
)


@dataclass(frozen=True)
class _Claim:
    ordered_terms: tuple[str, ...]
    terms: frozenset[str]
    pivots: frozenset[str]
    negations: int

    def repeats(self, earlier: "_Claim", names: frozenset[str]) -> bool:
        remaining = iter(earlier.ordered_terms)
        return (
            self.negations == earlier.negations
            and self.pivots <= earlier.pivots
            and len(self.terms & earlier.terms) >= ECHO_SHARE * len(self.terms)
            # "X beats Y" repeats neither "Z beats Y" nor "Y beats X".
            and all(term in remaining for term in self.ordered_terms if term in names)
        )


def says_something_new(text: str, earlier: Sequence[str], names: Sequence[str] = ()) -> bool:
    """Whether any sentence makes a point that none of `earlier` made. `names` alone make no point."""
    name_terms = frozenset(term for name in names for term in _terms(name))
    for claim in _claims(text):
        own = claim.terms - name_terms
        if len(own) < FEWEST_TERMS and not any(term[-1].isdigit() for term in own):
            continue
        if not any(claim.repeats(old, name_terms) for said in earlier for old in _claims(said)):
            return True
    return False


def echoes(text: str, earlier: str) -> bool:
    """Whether the text makes a point, and only one that `earlier` made."""
    return says_something_new(text, []) and not says_something_new(text, [earlier])


def share_in(text: str, other: str) -> float:
    """How much of a text's terms the other has."""
    own = _vocabulary(text)
    return len(own & _vocabulary(other)) / max(len(own), 1)


def same_points(these: Sequence[str], those: Sequence[str]) -> bool:
    pairs = ((these, those), (those, these))
    return bool(these and those) and all(
        point in others or (says_something_new(point, []) and not says_something_new(point, others))
        for points, others in pairs
        for point in points
    )


@lru_cache(maxsize=4096)
def _claims(text: str) -> tuple[_Claim, ...]:
    claims = []
    for sentence in words.sentences(text):
        terms = _terms(sentence)
        pivots = {term for term in terms if term[-1].isdigit()} | set(_PIVOTS.findall(words.fold_case(sentence)))
        claims.append(_Claim(terms, frozenset(terms), frozenset(pivots), words.negations(sentence)))
    return tuple(claims)


@lru_cache(maxsize=256)
def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(_terms(text))


def _terms(text: str) -> tuple[str, ...]:
    return tuple(chain.from_iterable(map(_terms_of_token, words.tokens(_PLUS_ONE.sub("", text)))))


@lru_cache(maxsize=8192)
def _terms_of_token(token: str) -> tuple[str, ...]:
    if words.is_unspaced(token):
        run = _EMPTY_CHINESE.sub("", token)
        return tuple(run[start : start + 2] for start in range(len(run) - 1))
    return () if token in _EMPTY_WORDS else (re.sub(r"(?<=[a-z]{3})(?:'s|ing|ed|es|e|s)$", "", token),)
