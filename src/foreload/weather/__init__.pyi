from .locations import Point as Point
from .provider import Provider as Provider
from .provider import WeatherError as WeatherError
from .registry import register as register
