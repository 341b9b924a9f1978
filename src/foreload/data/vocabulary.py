"""What headers and cells are called in the languages that meter systems export.

Words only rank the choices that the values leave open. A header in any other language is read
from its values, or named with an option.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from foreload.errors import InputError
from foreload.wording import listed, quoted


def unaccented(text: str) -> str:
    """`text` in lower case and without accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@lru_cache(maxsize=65536)
def fold(text: str) -> str:
    """Lower-case words without accents or punctuation: `Außen_Temp2` gives `aussen temp 2`."""
    plain = unaccented(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text))
    return " ".join(re.findall(r"\d+|[^\W\d_]+", plain))


class Words:
    """A set of words. `*` stands for the rest of a compound, and `_` for an optional space."""

    def __init__(self, words: str) -> None:
        forms = "|".join(word.replace("*", r"\w*").replace("_", " ?") for word in words.split())
        self._pattern = re.compile(rf"\b(?:{forms})\b")

    def within(self, text: str) -> bool:
        return self._pattern.search(fold(text)) is not None

    def removed_from(self, text: str) -> str:
        return self._pattern.sub("", fold(text))

    def spell(self, text: str) -> bool:
        """Whether `text` is one of the words and nothing more."""
        return self._pattern.fullmatch(fold(text)) is not None


_YEAR = "year yr yyyy jahr annee an ano anno any jaar ar aar rok vuosi год 年"
_MONTH = "month mon mo mm monat mois mes mese maand manad maned miesiac mesic kuukausi месяц 月"
_DAY = "day dy dd tag jour dia giorno dag dzien den paiva день 日"
_HOUR = (
    "hour hours hr he hb h hh stunde std heure heures hora horas ora ore uur time timme tunti "
    "godz godzina hodina saat час"
)
_PERIOD = (
    "period* *period sp tp interval* intervall* slot block half_hour hh qh isp ptu pte mtu "
    "quarter* viertelstunde kwartier cuarto okres"
)
YEAR, MONTH, DAY = Words(_YEAR), Words(_MONTH), Words(_DAY)
HOUR, PERIOD = Words(_HOUR), Words(_PERIOD)
MINUTE = Words("minute minutes min minuto minuut minuta")
TIME = Words(
    "time* *time date* *date ds dt ts *stamp epoch unix utc *datum *zeit zeit* fecha* data dato "
    "horodat* tijd* tid* aika* czas tarih start* begin* from von van debut inicio inizio "
    f"aaaamm* jjjjmm* week yyyymmdd* дата время *時* *时* *日* {_DAY} {_MONTH} {_HOUR} {_PERIOD}"
)
START = Words(
    "start* *start *starttime begin* from von ab van vanaf debut inicio desde inizio dal fra od hb "
    "previous prior fran alku* poczatek zacatek baslangic начало *開始* *开始*"
)
END = Words(
    "end ending ended ends *endtime *enddate until to bis ende tot eind* fin hasta fine til he "
    "endzeit* enddatum intervallende periodenende fim slut* loppu* paattym* koniec konec bitis "
    "окончан* конец *終了* *结束*"
)
ISSUED = Words("issued issued_at issue_time issue_date reference_time init_time run_time vintage")
LOGGED = Words(
    "creat* updat* modif* publish* publication insert* import* export* receiv* *changed revis*"
)
SOLAR_TIME = Words("mess_datum_woz")  # DWD gives it beside UTC. No clock follows it.
CALENDAR = Words(
    f"{_YEAR} {_MONTH} {_DAY} {_HOUR} {_PERIOD} minute second week weekday day_of_week dow "
    "day_of_year doy hour_of_day week_of_year wochentag kw_nr time_zone tz utc_offset offset "
    "dst dst_flag is_dst duration settlement_period interval_length"
)
LOAD = Words(
    "load loads demand* consum* consom* conso usage use energ* power flow inflow outflow volume* "
    "*verbrauch* *last lastgang *leistung *bezug durchfluss *verbruik afname belasting vermogen "
    "*forbruk *forbrug *forbrukning kulutus zuzycie zapotrzebowanie spotreba carga carico charge "
    "potencia potenza puissance caudal debit portata prelievo tuketim totaldemand "
    "потреблен* нагрузк* *负荷* *需要* *電力*"
)
VALUE = Words("value values val reading* wert* messwert* valeur valor valore waarde quantity qty")
WEATHER = Words(
    "humid* rh *feuchte* *feuchtigkeit humedad umid* *vochtigheid cloud* *wolk* nebulos* nubos* "
    "pressure *druck presion pression dew* snow* weather wetter meteo hdd cdd wind* irradia* t "
    "temp temps tempe*"
)
EVENT = Words("holiday* *feiertag* ferie* festivo feriado feestdag* event* school* work* occup*")
PRICE = Words("price* *preis* prix precio prezzo preco *prijs pris cena tarif* rrp lmp")
COST = Words("cost costs *kosten cout coste costo custo importe betrag montant bill* charges koszt")
FORECAST = Words(
    "forecast* *forecast fcst predict* *prognos* prognoz* prevision* previsa* prevista vorhersage "
    "voorspel* *ennuste tahmin*"
)
BAND = Words(
    "day night dag nacht tag jour nuit off_peak on_peak peak shoulder ht nt vt hp hc piek dal"
)
TARIFF = Words(
    "*tarif* tou rate band fascia franja heures creuses pleines hchc hchp mid_peak normaal laag "
    "hoog normal low high punta llano valle ponta cheias vazio strefa"
)
EXPORT = Words(
    "export* return* *einspeis* feed_in fed_in terug* inject* inyec* immess* immission* surplus* "
    "excedent* vertid* oddan* utmat* ruckliefer* sold received 2_8_\\d"
)
IMPORT = Words("import* levering geleverd delivered soutirage pobran* bought 1_8_\\d")
ELECTRICITY = Words("ele[ck]tr* elettr* *strom* stroom* luz sahko*")
GAS = Words("gas* *gas gaz* kaasu*")
WATER = Words("*water* *wasser* eau agua acqua vand* vatten* vann* vesi* wod[ay] dma")
FLOW = Words("*flow* durchfluss debit debiet caudal portata vazao przeplyw")
REGISTER = Words(
    "*zahlerstand* *zaehlerstand* *meterstand* stand *standen index register* cumul* kumul* "
    "totali[sz]er odometer meter_read* lectura* lettura* leitura* releve* odczyt* *stallning "
    "counter malerstand lukema"
)
ELECTRICAL = Words(
    "factor pf cos volt* spannung tension current frequen* hz reactiv* blind* kvar* mvar* capacity"
)
WEEKDAY = Words(
    "mo* tu* we* th* fr* sa* su* di* mi* do* so* lu* ma* me* je* ju* ve* vi* gio* wo* vr* za* zo*"
)
METER = Words(
    "series unique_id item_id meter* *zahler* *zaehler* compteur contador contatore nmi mpan mprn "
    "cups ean prm pdl pod malo site station substation feeder building customer client account "
    "household sensor device dma district zone area region node location lcl_id geoname channel "
    "entity"
)
ID = Words(
    "id uid uuid pid ptid geoid zoneid siteid meterid regionid stn "
    "index idx row record nr no num number serial* code postcode zip unnamed"
)
QUALITY = Words(
    "quality qualit* status* flag* estim* verified valid* note notes comment* remark* bemerkung* "
    "kommentar metodo* nature indicator source version revision"
)
_QUALITY_FILLER = Words("is data read* meter load value code type real actual de obtencion id")
UNIT = Words("unit units uom unit_of_measure* einheit unite unidad unita eenheid enhet")
TOTAL = Words("total* totaal sum summe gesamt* suma somme average mean mittelwert count")
MISSING = Words(
    "na n_a nan null none nil nd n_d n_e n_v nv k_a nc n_c s_d missing no_data unknown inf "
    "unavailable infinity nat div_0 value ref name num wert undefined error"
)

_MONTHS = (
    "jan* ene* gen* sty* tammi*",
    "feb* fev* lut* helmi*",
    "mar* mrz maa* mrt maer*",
    "apr* avr* abr* kwi* huhti*",
    "may* mai* mag* mei maj* touko*",
    "jun* juin giu* cze* kesa*",
    "jul* juil* lug* lip* heina*",
    "aug* aou* ago* sie* elo*",
    "sep* set* wrz* syys*",
    "oct* okt* ott* out* paz* loka*",
    "nov* lis*",
    "dec* dez* dic* des* gru* joulu*",
)
_MONTH_WORDS = [Words(words) for words in _MONTHS]


def month_number(word: str) -> int | None:
    return next((n for n, words in enumerate(_MONTH_WORDS, 1) if words.spell(word)), None)


def is_quality(name: str) -> bool:
    """Whether a header is about the readings' quality alone: `Data flag`, but not `Pump flag`."""
    plain = all(QUALITY.spell(word) or _QUALITY_FILLER.spell(word) for word in fold(name).split())
    level = re.fullmatch(r"QN_\d+", name)  # How far DWD has checked a value.
    return bool(level) or (plain and QUALITY.within(name))


def is_missing(cell: str) -> bool:
    """Whether a cell says "no value": blank, only punctuation, or a word such as n/a."""
    return not fold(cell) or MISSING.spell(cell)


def match_column(name: str, names: Iterable[str]) -> str | None:
    """The one column that a user means by `name`, whatever its case, spacing or bracketed unit."""
    names = list(names)
    if name in names:
        return name
    for form in (fold, _squeezed):
        found = [
            other for other in names if form(other) and form(other) in (fold(name), form(name))
        ]
        if len(found) == 1 and (form is fold or not re.search(r"[(\[]", name)):
            return found[0]
    return None


def find_column(name: str, names: Iterable[str], option: str = "target") -> str:
    """Like `match_column`, but a name that matches nothing is an error that lists the columns."""
    names = list(names)
    found = match_column(name, names)
    if found is None:
        raise InputError(
            f"There is no column {quoted(name)} (`{option}`). The columns are {listed(names, 40)}.",
            code="no-such-column",
            option=option,
            column=name,
            columns=names[:40],
        )
    return found


def split_rule(rule: str, option: str) -> tuple[str, str]:
    """The column and the value in COLUMN=VALUE."""
    name, equals, value = rule.rpartition("=")
    if not equals or not name:
        raise InputError(f"Write `{option}` as COLUMN=VALUE, not {quoted(rule)}.")
    return name, value


def split_names(text: str, names: Iterable[str]) -> list[str]:
    """The names in a comma-separated list, where a column's own name may hold commas."""
    names, pieces, found = list(names), text.split(","), []
    while pieces:
        lengths = range(len(pieces), 1, -1)
        length = next((n for n in lengths if match_column(",".join(pieces[:n]), names)), 1)
        found.append(",".join(pieces[:length]).strip())
        pieces = pieces[length:]
    return found


def _squeezed(name: str) -> str:
    return fold(re.sub(r"\([^()]*\)|\[[^\[\]]*\]", "", name)).replace(" ", "")
