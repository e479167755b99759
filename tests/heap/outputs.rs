//! The log, the timeline and `tracing`.

use std::path::Path;
use std::process::{self, Command};
use std::sync::mpsc;
use std::time::SystemTime;
use std::{env, fs, thread};

use chromagc::{Breakpoint, Collector, EventKind, Heap, HeapBuilder};
use tempfile::tempdir;

use crate::options::{assert_means, assert_refused};
use crate::support::{
    Events, List, MIB, assert_mentions, builder, churn, collectors, hold_at, wait_until,
};

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

/// Each number becomes `#`, and each unit of size `M`.
fn shape(line: &str) -> String {
    let mut shape = String::new();
    for c in line.chars() {
        match c {
            '0'..='9' if shape.ends_with('#') => {}
            '0'..='9' if !shape.ends_with('G') => shape.push('#'),
            'K' if shape.ends_with('#') => shape.push('M'),
            _ => shape.push(c),
        }
    }
    shape
}

/// Has a thread of this name keep a collection waiting. Returns the line that opened its scope.
fn be_late(heap: &Heap, events: &Events, name: &str) -> u32 {
    let (entered, has_entered) = mpsc::channel();
    let linger = || {
        entered.send(()).unwrap();
        wait_until("it is reported", || !events.of_kind(EventKind::LateScope).is_empty());
    };
    thread::scope(|threads| {
        let thread = thread::Builder::new().name(name.into());
        let thread = thread.spawn_scoped(threads, || (heap.scope(|_| linger()), line!()).1);
        has_entered.recv().unwrap();
        heap.collect();
        thread.unwrap().join().unwrap()
    })
}

#[test]
fn the_log_has_hotspots_lines() {
    for collector in collectors::all() {
        let folder = tempdir().unwrap();
        let path = folder.path().join("gc.log");
        fs::write(&path, "an earlier run\n").unwrap();
        let (heap, events) = Events::of(builder(collector, 64 * MIB).log(&path));
        let _list = List::new(&heap, 1000);
        drop(hold_at(&heap, Breakpoint::MarkStarted));
        heap.collect();
        let log = read(&path);
        assert!(log.starts_with("[0.000s][info][gc] Using "), "{log}");
        let expected: &[&str] = match collector {
            Collector::Epsilon => &["[gc] Using Epsilon"],
            Collector::Z | Collector::ZSingle => &[
                "[gc] Using The Z Garbage Collector",
                "[gc,start] GC(#) Garbage Collection (System.gc())",
                "[gc,phases] GC(#) Pause Mark Start #.#ms",
                "[gc,phases] GC(#) Concurrent Mark #.#ms",
                "[gc] GC(#) Garbage Collection (System.gc()) #M(#%)->#M(#%)",
            ],
            Collector::Shenandoah => &[
                "[gc] Using Shenandoah",
                "[gc] GC(#) Pause Init Mark #.#ms",
                "[gc] GC(#) Concurrent marking #.#ms",
                "[gc] GC(#) Pause Final Mark #.#ms",
                "[gc] GC(#) Concurrent evacuation #.#ms",
                "[gc] GC(#) Concurrent update references #.#ms",
                "[gc] GC(#) Concurrent cleanup #M->#M(#M) #.#ms",
                "[gc] Trigger: Explicit GC request (System.gc())",
            ],
            Collector::Cms | Collector::G1 => &[
                "[gc] GC(#) Concurrent Mark",
                "[gc] GC(#) Concurrent Mark #.#ms",
                "[gc] GC(#) Pause Remark #M->#M(#M) #.#ms",
            ],
            _ => &["[gc] GC(#) Pause Full (System.gc()) #M->#M(#M) #.#ms"],
        };
        let mut shapes = log.lines().map(shape);
        for line in expected {
            assert!(shapes.any(|it| it == format!("[#.#s][info]{line}")), "no {line} in\n{log}");
        }
        assert_eq!(log.matches(") Pause ").count(), events.of_kind(EventKind::Pause).len());
    }
}

#[test]
fn the_log_names_causes_as_hotspot_does() {
    use Collector::*;
    for collector in collectors::freeing() {
        let folder = tempdir().unwrap();
        let path = folder.path().join("gc.log");
        let heap = builder(collector, 32 * MIB).gc_threads(0).log(&path).build().unwrap();
        while heap.stats().collections == 0 {
            churn(&heap, MIB);
        }
        // An allocation that fails has the next scope wait for a full collection.
        let _live = heap.scope(|s| s.root(&s.alloc_slice((0..2 * MIB).map(|_| 0_u64))));
        assert!(heap.scope(|s| s.try_alloc_slice((0..2 * MIB).map(|_| 0_u64)).is_err()));
        heap.scope(|_| ());
        drop(heap);
        let expected: &[&str] = match collector {
            Z | ZSingle => &["Collection (Allocation Rate)", "Collection (Allocation Stall)"],
            G1 => &["Pause Young (Normal) (G1 Evacuation Pause)", "Full (G1 Compaction Pause)"],
            Serial | Parallel | Cms => &["Young (Allocation Failure)", "Full (Allocation Failure)"],
            Shenandoah => &[
                "Trigger: Free is below threshold",
                "Trigger: Handle Allocation Failure",
                "Pause Full",
            ],
            _ => &["Allocation Failure"],
        };
        assert_mentions(read(&path), expected);
    }
}

/// The logs of one collection under these flags, in which `FIRST` and `SECOND` stand for two paths.
fn logs_with(flags: &str) -> [String; 2] {
    let folder = tempdir().unwrap();
    let paths = ["first", "second"].map(|name| folder.path().join(name));
    let [first, second] = paths.each_ref().map(|path| format!("\"{}\"", path.display()));
    let flags = flags.replace("FIRST", &first).replace("SECOND", &second);
    builder(Collector::Z, 64 * MIB).options(&flags).unwrap().build().unwrap().collect();
    paths.map(|path| fs::read_to_string(path).unwrap_or_default())
}

/// The sets of tags that a log has, in alphabetical order.
fn tags(log: &str) -> String {
    let mut tags: Vec<_> = log.lines().map(|line| line.split(['[', ']']).nth(5).unwrap()).collect();
    tags.sort();
    tags.dedup();
    tags.join(" ")
}

#[test]
fn xlog_writes_the_lines_that_it_selects() {
    const ALL: &str = "gc gc,director gc,other gc,phases gc,start";
    for (flags, expected) in [
        ("-Xlog:gc:file=FIRST", ["gc", ""]),
        ("-Xlog:gc=debug:FIRST::filecount=0", ["gc", ""]),
        ("-Xlog:gc*:file=FIRST", [ALL, ""]),
        ("-Xlog::FIRST", [ALL, ""]),
        ("-Xlog:gc*=warning:FIRST", ["", ""]),
        ("-Xlog:gc,phases+GC:FIRST,verify", ["gc gc,phases", ""]),
        ("-Xlog:gc*,gc+other=off,phases*=off:FIRST", ["gc gc,director gc,start", ""]),
        ("-Xlog:gc+start:FIRST -Xlog:gc:FIRST", ["gc gc,start", ""]),
        ("-Xlog:gc:FIRST,-Xlog:gc*:SECOND", ["gc", ALL]),
        ("-Xlog:gc:FIRST -Xlog:disable -Xlog:gc:SECOND", ["", "gc"]),
        ("-Xlog:gc:FIRST log=SECOND", ["", ALL]),
    ] {
        assert_eq!(logs_with(flags).map(|log| tags(&log)), expected, "{flags}");
    }
    assert_means("-Xlog:gc*:file=gc.log", Heap::builder().log("gc.log"));
    assert_means("-Xlog:gc*:gc-%p.log", Heap::builder().log(format!("gc-{}.log", process::id())));
}

#[test]
fn xlog_decorates_lines_in_hotspots_order() {
    let first_line = |decorators: &str| {
        let [log, _] = logs_with(&format!("-Xlog:gc:FIRST:{decorators} verify"));
        log.split_once("Using The Z").unwrap().0.to_owned()
    };
    assert_eq!(first_line("none"), "");
    assert_eq!(first_line(""), "[0.000s][info][gc] ");
    assert_eq!(first_line("tags,p,un,um,tags"), format!("[0ms][0ns][{}][gc] ", process::id()));
    assert_eq!(shape(&first_line("level,time")), "[#-#-#T#:#:#.#+#][info] ");

    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis();
    let (before, line, after) = (now(), first_line("timemillis"), now());
    let logged = line.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap();
    assert!((before..=after).contains(&logged), "{line}");
}

const FLAGS: &str = "TEST_LOG_FLAGS";

/// Runs this test again in a child process, with `flags` in [`FLAGS`]. Returns its standard output and error.
fn output_with(flags: &str) -> [String; 2] {
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", thread::current().name().unwrap()]).env(FLAGS, flags);
    let output = child.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
}

#[test]
fn xlog_warns_on_standard_output_until_it_is_disabled() {
    if let Ok(flags) = env::var(FLAGS) {
        let heap = Heap::builder().max_heap(16 * MIB).options(&flags).unwrap().build().unwrap();
        return heap.scope(|s| _ = s.alloc_slice(vec![0_u8; 8 * MIB]));
    }
    let warns = |flags| output_with(flags)[0].contains("[warning][gc,scope]");
    assert_eq!(["-Xlog:gc", "-Xlog:disable -Xlog:gc"].map(warns), [true, false]);
}

#[test]
fn xlog_goes_to_standard_output_unless_it_names_another() {
    if let Ok(flags) = env::var(FLAGS) {
        return Heap::builder().options(&flags).unwrap().build().unwrap().collect();
    }
    for (flags, expected) in [
        ("-Xlog:gc", [true, false]),
        ("-Xlog", [true, false]),
        ("log=stdout", [true, false]),
        ("-Xlog:gc:stderr", [false, true]),
        ("-Xlog:gc*:stdout -Xlog:gc:stderr", [true, true]),
    ] {
        assert_eq!(
            output_with(flags).map(|text| text.contains("(System.gc())")),
            expected,
            "{flags}"
        );
    }
}

#[test]
fn xlog_that_asks_for_what_the_log_has_not_is_refused() {
    for (flag, words) in [
        ("-Xlog:safepoint", ["\"safepoint\"", "gc+phases"]),
        ("-Xlog:gc,verfy", ["\"verfy\"", "no line"]),
        ("-Xlog:gc+heap=debug", ["\"gc+heap\"", "no line"]),
        ("-Xlog:gc=loud", ["\"loud\"", "warning"]),
        ("-Xlog:gc:file=", ["output", "a path"]),
        ("-Xlog:gc:fil=gc.log", ["\"fil=gc.log\"", "'='"]),
        ("-Xlog:gc:stderr,verfy", ["\"stderr,verfy\"", "','"]),
        ("-Xlog:gc:file=gc.log,uptime", ["gc.log,uptime", "','"]),
        ("-Xlog:gc:off", ["\"off\"", "-Xlog:disable"]),
        ("-Xlog:gc:gc-%t.log", ["%t", "not expanded"]),
        ("-Xlog:gc::uptime,tid", ["\"tid\"", "uptimemillis"]),
        ("-Xlog:gc:gc.log::filecount=5,filesize=1m", ["filesize=1m", "never rotated"]),
        ("-Xlogs", ["no meaning", "-Xlog"]),
    ] {
        assert_refused(flag, &[flag, words[0], words[1]]);
    }
    assert_refused("-Xlog:gc:gc1 verfy", &["unknown option \"verfy\""]);

    let folder = tempdir().unwrap();
    let twice = format!(r#"-Xlog:gc:"{0}/gc" -Xlog:gc:"{0}/logs/../gc""#, folder.path().display());
    fs::create_dir(folder.path().join("logs")).unwrap();
    assert_mentions(twice.parse().and_then(HeapBuilder::build).unwrap_err(), &["different files"]);
    assert!(!folder.path().join("gc").exists());
}

#[test]
fn a_late_scope_is_shown_with_its_place_and_its_threads_name_as_text() {
    for collector in collectors::freeing() {
        let folder = tempdir().unwrap();
        let [log, page] = ["gc.log", "gc.html"].map(|name| folder.path().join(name));
        let (heap, events) = Events::of(builder(collector, 64 * MIB).log(&log).timeline(&page));
        let line = be_late(&heap, &events, "<script>\"a\"&\nb");
        drop(heap);
        let logged = format!(r#"Late Scope (<script>"a"&\nb) opened at {}:{line}:"#, file!());
        assert_mentions(read(&log), &[&logged]);
        let page = read(&page);
        assert_mentions(
            &page,
            &["&lt;script&gt;&quot;a&quot;&amp;", &format!("outputs.rs:{line}:")],
        );
        assert!(!page.contains("<script"));
    }
}

#[test]
fn the_timeline_is_whole_after_each_collect_and_stays_small() {
    for collector in collectors::freeing() {
        let folder = tempdir().unwrap();
        let path = folder.path().join("gc.html");
        let (heap, events) = Events::of(builder(collector, 64 * MIB).stress(1).timeline(&path));
        assert_mentions(read(&path), &["Nothing has been collected"]);
        for scopes in [1, 1000] {
            (0..scopes).for_each(|_| heap.scope(|s| _ = s.root(&s.alloc(7))));
            heap.collect();
            let (page, cycles) = (read(&path), events.of_kind(EventKind::Cycle).len());
            assert_mentions(&page, &[&format!("<dt>Cycles</dt><dd>{cycles}</dd>"), "<polygon"]);
            assert_eq!((page.matches("<html").count(), page.matches("</html>").count()), (1, 1));
            assert!(page.len() < MIB / 2 && !page.contains("NaN") && !page.contains("://"));
            let concurrent = !events.of_kind(EventKind::Concurrent).is_empty();
            assert_eq!(page.contains("Concurrent phases"), concurrent);
        }
    }
}

#[test]
fn a_timeline_that_is_renamed_stays_as_it_was() {
    for collector in collectors::freeing() {
        let folder = tempdir().unwrap();
        let [path, saved] = ["gc.html", "saved.html"].map(|name| folder.path().join(name));
        let heap = builder(collector, 64 * MIB).timeline(&path).build().unwrap();
        let first = read(&path);
        fs::rename(&path, &saved).unwrap();
        heap.collect();
        assert_eq!(read(&saved), first);
        assert_mentions(read(&path), &["<dt>Cycles</dt>"]);
    }
}

#[test]
fn a_file_that_cannot_be_opened_is_refused_and_the_other_is_kept() {
    let folder = tempdir().unwrap();
    let [kept, missing] = ["kept", "no/such"].map(|name| folder.path().join(name));
    fs::write(&kept, "precious").unwrap();
    let error = |builder: HeapBuilder| builder.build().unwrap_err();
    let builder = Heap::builder();
    assert_mentions(error(builder.clone().log(&missing).timeline(&kept)), &["log", "such"]);
    assert_mentions(error(builder.clone().log(&kept).timeline(&missing)), &["timeline", "such"]);
    assert_mentions(error(builder.clone().log(folder.path())), &["cannot write the log"]);
    assert_mentions(error(builder.clone().log(&kept).timeline(&kept)), &["different files"]);
    assert_mentions(error(builder.log(&kept).max_heap(1)), &["max-heap"]);
    assert_eq!(read(&kept), "precious");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_harms_neither_the_heap_nor_the_other_listeners() {
    for collector in collectors::freeing() {
        for option in ["log=/dev/full", "timeline=/dev/full"] {
            let (heap, events) = Events::of(builder(collector, 8 * MIB).options(option).unwrap());
            let list = List::new(&heap, 1000);
            churn(&heap, 16 * MIB);
            heap.collect();
            list.check(&heap);
            assert!(events.of_kind(EventKind::Cycle).len() > 1);
        }
    }
}

#[test]
fn paths_in_options_may_have_spaces_and_in_quotes_anything() {
    let same = |text: &str, expected: HeapBuilder| {
        assert_eq!(format!("{:?}", text.parse::<HeapBuilder>().unwrap()), format!("{expected:?}"));
    };
    let builder = Heap::builder;
    same(" log = My  Logs/a - b.log , verify", builder().log("My  Logs/a - b.log").verify(true));
    same(
        "log=a b.log timeline=c d.html -Xmx1g",
        builder().log("a b.log").timeline("c d.html").max_heap(1 << 30),
    );
    same(r#"log="a, verify b=c" verify"#, builder().log("a, verify b=c").verify(true));
    same("LOG=StdErr", builder().log_to_stderr());
    same("log=stdout", builder().log_to_stdout());
    same("log=./stderr", builder().log("./stderr"));
    same(r#"log = "a=b""#, builder().log("a=b"));
    let both = builder().log("a.log").timeline("a.html");
    same("", both.options("log=off, timeline=False").unwrap());
    let error = |text: &str| text.parse::<HeapBuilder>().unwrap_err();
    assert_mentions(error("log=a,b.log"), &["unknown option \"b.log\""]);
    for text in ["log", "log=", "log=\"\"", "log=\"a,verify", "log= verify", "log= max-heap=16m"] {
        assert_mentions(error(text), &["for log", "a path"]);
    }
    for (option, word) in [("log", "on"), ("timeline", "stdout"), ("timeline", "stderr")] {
        assert_mentions(error(&format!("{option}={word}")), &[option, &format!("./{word}")]);
    }
}

#[test]
fn path_keeps_its_exact_characters() {
    for path in ["日\u{3000}本.log", "a\u{a0} b.log", "my.app logs/gc", "day=1/Bob's run 2.log"] {
        assert_means(&format!("log={path} verify"), Heap::builder().log(path).verify(true));
    }
    for path in [" a\tb ", "a;b", "gc.log verfy", "'a'"] {
        assert_means(&format!("timeline=\"{path}\""), Heap::builder().timeline(path));
    }
}

#[test]
fn slip_after_a_path_is_not_taken_for_part_of_it() {
    for option in ["log", "timeline"] {
        for (value, cause) in [
            ("stderr verfy", "\"verfy\""),
            ("off gc.log", "\"gc.log\""),
            ("gc.log verfy", "\"verfy\""),
            ("gc 1.5g", "\"1.5g\""),
            ("My Logs/gc.log g1", "\"g1\""),
            ("gc.log other.log", "\"other.log\""),
            ("logs/ gc.log", "\"gc.log\""),
            ("logs /gc.log", "\"/gc.log\""),
            ("\"gc.log\" verfy", "unknown option \"verfy\""),
            ("gc\nother.log", "'\\n'"),
            ("gc.log:max-heap=64m", "'='"),
            ("=gc.log", "'='"),
            ("gc.log，verify", "'，'"),
            ("'gc.log'", "double quotes"),
        ] {
            assert_refused(&format!("{option}={value}"), &[cause]);
        }
    }
}

#[test]
fn refused_build_leaves_no_new_file() {
    let folder = tempdir().unwrap();
    let [new, missing] = ["new", "no/such"].map(|name| folder.path().join(name));
    let logging = Heap::builder().log(&new);
    for refused in [
        logging.clone().timeline(&missing),
        logging.clone().timeline(&new),
        logging.clone().max_heap(1),
        Heap::builder().log(&missing).timeline(&new),
    ] {
        refused.clone().build().unwrap_err();
        refused.build_local().unwrap_err();
        assert!(!new.exists());
    }
    #[cfg(unix)]
    {
        let link = folder.path().join("link");
        std::os::unix::fs::symlink(&new, &link).unwrap();
        Heap::builder().log(&link).timeline(&missing).build().unwrap_err();
        assert!(link.is_symlink() && !new.exists());
    }
}

/// What a subscriber gets while `work` runs, down to the level of cycles.
#[cfg(feature = "tracing")]
fn traced(work: impl FnOnce()) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG);
    tracing::subscriber::with_default(
        subscriber.with_writer(file.reopen().unwrap()).finish(),
        work,
    );
    read(file.path())
}

#[cfg(feature = "tracing")]
#[test]
fn every_way_to_make_a_heap_sends_events_to_the_subscriber() {
    let local = || Heap::builder().build_local().unwrap().collect();
    for collect in [|| Heap::new().collect(), || Heap::default().collect(), local] {
        assert_mentions(traced(collect), &["Major Collection"]);
    }
}

#[cfg(feature = "tracing")]
#[test]
fn events_reach_the_subscriber_that_was_set_when_the_heap_was_built() {
    for collector in collectors::freeing() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG);
        let subscriber = subscriber.with_writer(file.reopen().unwrap()).finish();
        let build = || builder(collector, 64 * MIB).build().unwrap();
        tracing::subscriber::with_default(subscriber, build).collect();
        let text = read(file.path());
        assert_mentions(&text, &["DEBUG chromagc: Major Collection", "cycle=0 cause=Request"]);
        assert!(!text.contains("Pause"), "{text}");
    }
}
