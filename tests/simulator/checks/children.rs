//! A brief, a note and a report each arrive once, and a stopped child does nothing more (P4).

use stead_events::log::Logged;
use stead_events::{Event, Ref};

use super::Evidence;

pub fn each_letter_arrives_once(evidence: &Evidence) {
    for started in evidence.events {
        let Event::ChildStarted { child, stream, .. } = started.record.event else { continue };
        let of_bot = |logged: &&Logged| logged.stream == started.stream;
        let stop = Event::ChildStopped { child };
        let stopped = evidence.events.iter().filter(of_bot).find(|l| l.record.event == stop);
        let after_stop = |logged: &Logged| stopped.is_some_and(|stop| logged.seq > stop.seq);
        for logged in evidence.events {
            let is_letter = match &logged.record.event {
                Event::ChildStarted { child: to, .. } | Event::ChildMessaged { child: to, .. } => {
                    of_bot(&logged) && *to == child
                }
                Event::ReportSent(_) => logged.stream == stream,
                Event::ChildReported(report) if of_bot(&logged) && report.child == child => {
                    assert!(!after_stop(logged), "P4: {child} reported after it was stopped");
                    false
                }
                _ => false,
            };
            assert!(logged.stream != stream || !after_stop(logged), "P4: stopped {child} went on");
            if is_letter {
                let cause = Some(Ref { stream: logged.stream, pos: logged.record.pos });
                let arrivals = evidence.events.iter().filter(|arrival| {
                    arrival.stream != logged.stream && arrival.record.cause == cause
                });
                let (times, least) = (arrivals.count(), usize::from(stopped.is_none()));
                assert!((least..=1).contains(&times), "P4: arrived {times} times: {logged:?}");
            }
        }
    }
}
