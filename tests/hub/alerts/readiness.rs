//! What the hub reports once it is ready is right, so no alert or rule sees a backlog that is too small.

use crate::harness::Hub;

#[test]
fn queue_depths_are_right_as_soon_as_the_hub_is_ready() {
    const TARGETS: usize = 40;
    const MESSAGES: usize = 1000;
    let names: Vec<_> = (0..TARGETS).map(|number| format!("folder-{number}")).collect();
    let target = |name| {
        format!(
            "[targets.{name}]\ntype = \"file-writer\"\ndirectory = \"{name}\"\nenabled = false\n"
        )
    };
    let targets: String = names.iter().map(target).collect();
    let mut hub = Hub::start(&format!(
        "[settings]\nreminder_delays = [\"1h\"]\n{targets}[[routes]]\ntargets = {names:?}\n"
    ));
    std::thread::scope(|scope| {
        for _ in 0..10 {
            scope.spawn(|| (0..MESSAGES / 10).for_each(|_| _ = hub.send("", b"order")));
        }
    });
    for _ in 0..2 {
        hub.crash_and_restart();
        let depths = hub.items("/queues").into_iter().map(|queue| queue["depth"].as_u64().unwrap());
        assert_eq!(depths.sum::<u64>(), (TARGETS * MESSAGES) as u64);
    }
}
