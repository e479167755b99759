//! The text and the layout of the page.

use super::chart::Charts;
use super::history::{History, Sample, Total};
use crate::inner::{Collector, EventKind};
use bytesize::ByteSize;
use html_escape::encode_safe;
use std::fmt::{Display, Formatter, Result};

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>chromagc timeline</title>
<style>
:root { color-scheme: light dark; --faint: light-dark(#5d6878, #98a3b3); --rule: light-dark(#e2e6ec, #2b323d) }
body { max-width: 1100px; margin: 24px auto; padding: 0 24px; font: 14px/1.4 system-ui, sans-serif;
  color: light-dark(#1b2330, #e6eaf0); background: light-dark(#fff, #14181f) }
h1 { margin: 0; font-size: 20px } h2 { margin: 16px 0 2px; font-size: 15px }
small { margin-left: 14px; font-size: 13px; font-weight: 400; color: var(--faint); white-space: nowrap }
i { display: inline-block; width: 10px; height: 10px; margin-right: 5px; border-radius: 2px; background: currentColor }
dl { display: flex; flex-wrap: wrap; gap: 10px; margin: 14px 0 }
dl div { flex: 1; padding: 8px 14px; border: 1px solid var(--rule); border-radius: 8px; white-space: nowrap }
dt { color: var(--faint) } dd { margin: 0; font-size: 20px; font-weight: 600 }
svg { display: block } polygon { fill: currentColor } text { font-size: 12px; fill: var(--faint) }
path { fill: none; stroke: currentColor } g path { stroke-width: 4; stroke-linecap: round }
.grid { color: var(--rule) } .time { text-anchor: middle } .level { text-anchor: end }
.committed { color: #8b97a82e } .owned { color: #f2b84b } .young { color: #4cc9b0 } .old { color: #3b6fd4 }
.pause { color: #8a5cf0 } .stall { color: #e5484d } .late { color: #f08c2e } .phase { color: #2b9bc9; stroke-width: 12 }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th { font-weight: 400; color: var(--faint) } th, td { padding: 4px 0; border-bottom: 1px solid var(--rule); text-align: right }
tr > :first-child { text-align: left }
</style>
"#;

pub(super) struct Document<'a> {
    pub collector: Collector,
    pub limit: usize,
    pub history: &'a History,
}

impl Display for Document<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let (Self { collector, limit, history }, charts) = (self, Charts(self.history));
        write!(f, "{HEAD}<h1>chromagc timeline<small>collector {collector}</small>")?;
        writeln!(f, "<small>limit {}</small></h1>", ByteSize(*limit as u64))?;
        if history.end.is_zero() {
            return writeln!(f, "<p>Nothing has been collected.</p></html>");
        }
        self.figures(f)?;
        let areas = [
            ("old", "old"),
            ("young", "young"),
            ("owned", "owned outside the heap"),
            ("committed", "committed"),
        ];
        heading(f, "Memory", &areas)?;
        charts.memory(f)?;
        heading(f, "Delays", &[("pause", "pause"), ("stall", "stall"), ("late", "late scope")])?;
        charts.delays(f)?;
        if !history.phases.is_empty() {
            heading(f, "Concurrent phases", &[])?;
            charts.phases(f)?;
        }
        self.tables(f)?;
        writeln!(f, "</html>")
    }
}

impl Document<'_> {
    fn figures(&self, f: &mut Formatter) -> Result {
        let history = self.history;
        let [cycles, pauses, stalls] =
            [EventKind::Cycle, EventKind::Pause, EventKind::Stall].map(|kind| history.total(kind));
        let peak = history.samples().iter().map(Sample::bytes).max().unwrap_or(0);
        f.write_str("<dl>")?;
        for (term, value) in [
            ("Time", format!("{:.2?}", history.end)),
            ("Peak use", ByteSize(peak as u64).to_string()),
            ("Cycles", cycles.count.to_string()),
            ("Longest pause", format!("{:.1?}", pauses.longest)),
            ("All pauses", format!("{:.1?}", pauses.sum)),
            ("Stalls", stalls.count.to_string()),
        ] {
            writeln!(f, "<div><dt>{term}</dt><dd>{value}</dd></div>")?;
        }
        f.write_str("</dl>")
    }

    fn tables(&self, f: &mut Formatter) -> Result {
        heading(f, "Events", &[])?;
        writeln!(f, "<table><tr><th>Name<th>Count<th>Total<th>Mean<th>Longest")?;
        for (name, (_, Total { count, sum, longest })) in &self.history.totals {
            let mean = sum.div_f64(*count as f64);
            writeln!(f, "<tr><td>{name}<td>{count}<td>{sum:.1?}<td>{mean:.1?}<td>{longest:.1?}")?;
        }
        f.write_str("</table>")?;
        if !self.history.late_scopes.is_empty() {
            heading(f, "Late scopes", &[])?;
            writeln!(f, "<table><tr><th>Opened at<th>Thread<th>Longest")?;
            for (location, (longest, thread)) in &self.history.late_scopes {
                let (location, thread) = (location.to_string(), encode_safe(thread));
                writeln!(f, "<tr><td>{}<td>{thread}<td>{longest:.1?}", encode_safe(&location))?;
            }
            f.write_str("</table>")?;
        }
        Ok(())
    }
}

/// `legend` has the class that colors each series, and its name.
fn heading(f: &mut Formatter, title: &str, legend: &[(&str, &str)]) -> Result {
    write!(f, "\n<h2>{title}")?;
    for (class, name) in legend {
        write!(f, r#"<small><i class="{class}"></i>{name}</small>"#)?;
    }
    writeln!(f, "</h2>")
}
