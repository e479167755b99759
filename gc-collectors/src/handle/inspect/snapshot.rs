//! Writing the graph in V8's `.heapsnapshot` format, as it is read from the heap.
//!
//! The format is JSON with flat lists of numbers: the counts, each node, then each node's edges in
//! the same order. Node 0 stands for the roots, and the objects follow by address, so an edge's
//! target is numbered from a bitmap. The strings are the type names, then the field names.

use super::graph::{Found, Graph, Node, Retention};
use super::names::{Label, Types};
use super::retainers::Retainers;
use chromagc_core::internal::Numbering;
use chromagc_core::internal::World;
use std::fs::File;
use std::io::{self, BufWriter, Write};

const META: &str = concat!(
    r#"{"node_fields":["type","name","id","self_size","edge_count","trace_node_id","detachedness"],"#,
    r#""node_types":[["hidden","array","string","object","code","closure","regexp","number","#,
    r#""native","synthetic","concatenated string","sliced string","symbol","bigint"],"#,
    r#""string","number","number","number","number","number"],"#,
    r#""edge_fields":["type","name_or_index","to_node"],"#,
    r#""edge_types":[["context","element","property","internal","hidden","shortcut","weak"],"#,
    r#""string_or_number","node"],"#,
    r#""trace_function_info_fields":[],"trace_node_fields":[],"sample_fields":[],"#,
    r#""location_fields":["object_index","script_id","line","column"]}"#,
);
const NODE_FIELDS: usize = 7;
// Places in the lists of `META`.
const OBJECT: usize = 3;
const SYNTHETIC: usize = 9;
const ELEMENT: usize = 1;
const PROPERTY: usize = 2;
const WEAK: usize = 6;

pub(super) fn write(world: &World, file: File) -> io::Result<()> {
    let (mut graph, mut types, mut roots) = (Graph::unlabeled(world), Types::default(), Vec::new());
    let mut ephemerons = Vec::new();
    let found = graph.traverse(
        |root| roots.push(root),
        |key, value| ephemerons.push((key, value)),
        |node, _| _ = types.number(node),
    );
    let (numbers, retainers) = (Numbering::new(found.set()), Retainers::new(ephemerons));
    let mut snapshot = Snapshot { found: &found, numbers, retainers, roots, types };
    let mut json = Json { out: BufWriter::with_capacity(1 << 16, file), separator: "" };

    let nodes = snapshot.numbers.count + 1;
    let edges: usize = found.nodes().map(|node| snapshot.measure(&mut graph, node).1).sum();
    let edges = edges + snapshot.roots.len();
    write!(json.out, r#"{{"snapshot":{{"meta":{META},"node_count":{nodes},"#)?;
    write!(json.out, r#""edge_count":{edges},"trace_function_count":0}}"#)?;
    json.list("nodes", |json| snapshot.write_nodes(&mut graph, json))?;
    let mut graph = Graph::labeled(world);
    json.list("edges", |json| snapshot.write_edges(&mut graph, json))?;
    for unused in ["trace_function_infos", "trace_tree", "samples", "locations"] {
        json.list(unused, |_| Ok(()))?;
    }
    let mut strings = snapshot.types.names.iter().copied().chain(graph.labels.texts());
    json.list("strings", |json| strings.try_for_each(|text| json.string(text)))?;
    json.out.write_all(b"}\n")?;
    json.out.flush()
}

struct Snapshot<'a> {
    found: &'a Found,
    retainers: Retainers,
    numbers: Numbering<'a>,
    roots: Vec<Node>,
    types: Types,
}

impl Snapshot<'_> {
    /// Where a node starts in the list of nodes, if it is reachable.
    fn offset(&self, node: Node) -> Option<usize> {
        Some((self.numbers.of(node.address())? + 1) * NODE_FIELDS)
    }

    fn string(&self, label: Label) -> usize {
        self.types.names.len() + label.0
    }

    /// A node's bytes, and how many edges it has.
    fn measure(&self, graph: &mut Graph, node: Node) -> (usize, usize) {
        let mut edges = 0;
        let size = self.retainers.edges(graph, node, |edge| {
            edges += usize::from(
                edge.retention == Retention::Always || self.offset(edge.target).is_some(),
            );
        });
        (size.own.saturating_add(size.owned), edges)
    }

    fn write_nodes(&mut self, graph: &mut Graph, json: &mut Json) -> io::Result<()> {
        json.row([SYNTHETIC, self.string(Label::default()), 1, 0, self.roots.len(), 0, 0])?;
        // V8 gives objects odd ids.
        self.found.nodes().zip((3..).step_by(2)).try_for_each(|(node, id)| {
            let (bytes, edges) = self.measure(graph, node);
            json.row([OBJECT, self.types.number(node), id, bytes, edges, 0, 0])
        })
    }

    fn write_edges(&self, graph: &mut Graph, json: &mut Json) -> io::Result<()> {
        for (index, target) in self.roots.iter().filter_map(|&root| self.offset(root)).enumerate() {
            json.row([ELEMENT, index, target])?;
        }
        self.found.nodes().try_for_each(|node| {
            let (mut written, mut unnamed) = (Ok(()), 0);
            self.retainers.edges(graph, node, |edge| {
                let Some(target) = self.offset(edge.target).filter(|_| written.is_ok()) else {
                    return;
                };
                written = json.row(if edge.label == Label::default() {
                    unnamed += 1;
                    [ELEMENT, unnamed - 1, target]
                } else {
                    let kind = if edge.retention == Retention::Never { WEAK } else { PROPERTY };
                    [kind, self.string(edge.label), target]
                });
            });
            written
        })
    }
}

struct Json {
    out: BufWriter<File>,
    /// What comes before the next item of the list.
    separator: &'static str,
}

impl Json {
    fn list(
        &mut self,
        key: &str,
        items: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        write!(self.out, ",\n\"{key}\":[")?;
        self.separator = "";
        items(self)?;
        self.out.write_all(b"]")
    }

    fn row<const N: usize>(&mut self, numbers: [usize; N]) -> io::Result<()> {
        for number in numbers {
            self.out.write_all(self.separator.as_bytes())?;
            self.out.write_all(itoa::Buffer::new().format(number).as_bytes())?;
            self.separator = ",";
        }
        self.separator = "\n,";
        Ok(())
    }

    fn string(&mut self, text: &str) -> io::Result<()> {
        write!(self.out, "{}\"{}\"", self.separator, json_escape::escape_str(text))?;
        self.separator = ",\n";
        Ok(())
    }
}
