//! Forecasts from past measurements.

/// A mean and a variance in which old samples fade.
#[derive(Clone, Copy, Default)]
pub(crate) struct Average {
    mean: f64,
    variance: f64,
    samples: u32,
}

/// The weight of a new sample, once there are enough of them.
const WEIGHT: f64 = 0.25;

impl Average {
    pub fn add(&mut self, sample: f64) {
        self.samples = self.samples.saturating_add(1);
        let (weight, error) = (WEIGHT.max(1.0 / f64::from(self.samples)), sample - self.mean);
        self.mean += weight * error;
        self.variance = (1.0 - weight) * (self.variance + weight * error * error);
    }

    pub fn samples(self) -> u32 {
        self.samples
    }

    pub fn mean(self) -> f64 {
        self.mean
    }

    /// The mean and some standard deviations. The first few samples are trusted less.
    pub fn padded(self, deviations: f64) -> f64 {
        let doubt = self.mean * f64::from(4_u32.saturating_sub(self.samples)) / 8.0;
        self.mean + deviations * self.variance.sqrt().max(doubt)
    }
}
