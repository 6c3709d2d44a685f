"""Simulated darkness and noise."""

from lfjax.dark.noise.camera import Camera
from lfjax.dark.noise.sensor import Sensor, gaussian_noise, histogram, paper_noise, paper_sensor

__all__ = ["Camera", "Sensor", "gaussian_noise", "histogram", "paper_noise", "paper_sensor"]
