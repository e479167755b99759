//! The charts of the page, as SVG. They share one axis of time.

use super::history::{History, Sample};
use bytesize::ByteSize;
use std::fmt::{Display, Formatter, Result};
use std::time::Duration;

const WIDTH: f64 = 1100.0;
/// The edges of what is plotted.
const LEFT: f64 = 128.0;
const RIGHT: f64 = WIDTH - 16.0;
const TOP: f64 = 10.0;
/// Below it, for the labels of time.
const FOOT: f64 = 22.0;
const PHASE_ROW: f64 = 18.0;

/// The class of an area, and its height.
type Layer = (&'static str, fn(&Sample) -> usize);

pub(super) struct Charts<'a>(pub &'a History);

impl Charts<'_> {
    fn x(&self, time: Duration) -> f64 {
        LEFT + (RIGHT - LEFT) * time.div_duration_f64(self.0.end).min(1.0)
    }

    /// Opens a chart whose plot reaches down to `bottom`, and draws its axis of time.
    fn open(&self, f: &mut Formatter, title: &str, bottom: f64) -> Result {
        let (height, baseline) = (bottom + FOOT, bottom + FOOT - 6.0);
        writeln!(f, r#"<svg viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{title}">"#)?;
        let steps = (0..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
        let step = steps.map(Duration::from_nanos).find(|&step| step * 10 > self.0.end);
        let ticks = (0..10).filter_map(|tick| Some(step? * tick));
        for time in ticks.take_while(|&time| time <= self.0.end) {
            let (x, label) =
                (self.x(time), if time.is_zero() { "0".into() } else { format!("{time:?}") });
            write!(f, r#"<path class="grid" d="M{x:.1} {TOP}V{bottom}"/>"#)?;
            writeln!(f, r#"<text class="time" x="{x:.1}" y="{baseline}">{label}</text>"#)?;
        }
        Ok(())
    }

    pub fn memory(&self, f: &mut Formatter) -> Result {
        const BOTTOM: f64 = 210.0;
        let samples = self.0.samples();
        let highest = samples.iter().map(|it| it.bytes().max(it.usage.committed_bytes)).max();
        let highest = highest.unwrap_or(0).max(1 << 10);
        let step = (highest / 6).next_power_of_two();
        let y =
            |bytes| BOTTOM - (BOTTOM - TOP) * bytes as f64 / highest.next_multiple_of(step) as f64;
        self.open(f, "Memory over time", BOTTOM)?;
        for bytes in (0..highest + step).step_by(step) {
            level(f, y(bytes), ByteSize(bytes as u64))?;
        }
        // Each area covers the foot of the one before.
        let layers: [Layer; 4] = [
            ("committed", |sample| sample.usage.committed_bytes),
            ("owned", Sample::bytes),
            ("young", |sample| sample.usage.used_bytes()),
            ("old", |sample| sample.usage.old_bytes),
        ];
        for (class, bytes) in layers {
            write!(f, r#"<polygon class="{class}" points="{LEFT},{BOTTOM}"#)?;
            for sample in &samples {
                write!(f, " {:.1},{:.1}", self.x(sample.time), y(bytes(sample)))?;
            }
            writeln!(f, r#" {RIGHT},{BOTTOM}"/>"#)?;
        }
        f.write_str("</svg>")
    }

    /// The scale is logarithmic, from a microsecond or less.
    pub fn delays(&self, f: &mut Formatter) -> Result {
        const BOTTOM: f64 = 140.0;
        let delays = |sort: usize| self.0.columns.iter().filter_map(move |it| it.delays[sort]);
        let decade = |time: Duration| (time.as_secs_f64() * 1e6).max(1.0).log10();
        let longest = (0..3).flat_map(delays).map(|delay| delay.duration).max().unwrap_or_default();
        let decades = decade(longest).ceil().max(2.0);
        let y = |time| BOTTOM - (BOTTOM - TOP) * decade(time) / decades;
        self.open(f, "Pauses, stalls and late scopes over time", BOTTOM)?;
        for time in (0..=decades as u32).map(|power| Duration::from_micros(10_u64.pow(power))) {
            level(f, y(time), format_args!("{time:?}"))?;
        }
        for (sort, class) in ["late", "stall", "pause"].into_iter().enumerate() {
            writeln!(f, r#"<g class="{class}">"#)?;
            for delay in delays(sort) {
                let (name, start, duration) = (delay.name, delay.start, delay.duration);
                let (x, y) = (self.x(start), y(duration));
                write!(f, r#"<path d="M{x:.1} {y:.1}H{:.1}">"#, self.x(start + duration))?;
                writeln!(f, "<title>{name}: {duration:.1?} at {start:.3?}</title></path>")?;
            }
            f.write_str("</g>")?;
        }
        f.write_str("</svg>")
    }

    pub fn phases(&self, f: &mut Formatter) -> Result {
        let History { phases, columns, column_width, .. } = self.0;
        self.open(f, "Concurrent phases over time", TOP + PHASE_ROW * phases.len() as f64)?;
        for (row, name) in phases.iter().enumerate() {
            let y = TOP + PHASE_ROW * (row as f64 + 0.5);
            // Two words tell the phases apart, and fit in the margin.
            level(f, y, name.split(' ').skip(1).take(2).collect::<Vec<_>>().join(" "))?;
            f.write_str(r#"<path class="phase" d=""#)?;
            let mut start = Duration::ZERO;
            for run in columns.chunk_by(|a, b| (a.phases ^ b.phases) >> row & 1 == 0) {
                let end = start + *column_width * run.len() as u32;
                if run[0].phases >> row & 1 == 1 {
                    write!(f, "M{:.1} {y}H{:.1}", self.x(start), self.x(end))?;
                }
                start = end;
            }
            writeln!(f, r#""><title>{name}</title></path>"#)?;
        }
        f.write_str("</svg>")
    }
}

/// A line across the plot, with a label in the margin.
fn level(f: &mut Formatter, y: f64, label: impl Display) -> Result {
    write!(f, r#"<path class="grid" d="M{LEFT} {y:.1}H{RIGHT}"/>"#)?;
    writeln!(f, r#"<text class="level" x="{}" y="{:.1}">{label}</text>"#, LEFT - 8.0, y + 4.0)
}
