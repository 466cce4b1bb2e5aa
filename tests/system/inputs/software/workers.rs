use std::{collections::BTreeMap, panic, process::Command, sync::mpsc, thread};

fn main() {
    let (sender, receiver) = mpsc::channel();
    let workers: Vec<_> = (1..5)
        .map(|seed| {
            let sender = sender.clone();
            thread::spawn(move || (0..100_000).for_each(|i| sender.send((i * seed % 977).to_string()).unwrap()))
        })
        .collect();
    drop(sender);
    let mut counts = BTreeMap::new();
    for word in receiver {
        *counts.entry(word).or_insert(0) += 1;
    }
    workers.into_iter().for_each(|worker| worker.join().unwrap());
    println!("{:?}", counts);
    println!("{}", panic::catch_unwind(|| panic::resume_unwind(Box::new(1))).is_err());
    println!("{:?}", Command::new("true").status());
}
