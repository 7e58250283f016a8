use futures::FutureExt;

use super::*;

fn account(budget: &Arc<MemoryBudget>, user: &str) -> Arc<MemoryAccount> {
    budget.open_account(user, CancellationToken::new())
}

#[tokio::test(start_paused = true)]
async fn charges_come_out_of_the_reservation_and_all_is_released_in_the_end() {
    let budget = MemoryBudget::new(1000);
    let list = account(&budget, "alice");
    let reservation = list.reserve(100).await.unwrap();
    let mut page = list.charge(60);
    assert_eq!(budget.charged(), 100);
    drop(reservation);
    assert_eq!(budget.charged(), 60);
    page.resize(130);
    assert_eq!(budget.charged(), 130);
    drop((page, list));
    assert_eq!((budget.charged(), budget.accounts().by_user.len()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_user_whose_unread_responses_hold_her_share_is_refused_at_once_and_others_are_not() {
    let budget = MemoryBudget::new(1000);
    let unread = account(&budget, "alice");
    let _held = unread.charge(450);
    unread.set_unread(true);
    sleep(STALLED_AFTER).await;

    let asked = Instant::now();
    assert_eq!(account(&budget, "alice").reserve(100).await.err(), Some(OverBudget::User));
    assert!(account(&budget, "bob").reserve(100).await.is_ok());
    assert_eq!((asked.elapsed(), unread.is_shed()), (Duration::ZERO, false));
}

#[tokio::test(start_paused = true)]
async fn a_request_waits_briefly_for_others_to_end() {
    let budget = MemoryBudget::new(1000);
    let held = account(&budget, "alice").charge(450);
    let next = account(&budget, "alice");
    let asked = Instant::now();
    assert_eq!((next.reserve(100).await.err(), asked.elapsed()), (Some(OverBudget::User), MAX_WAIT));

    let (reservation, ()) = tokio::join!(next.reserve(100), async {
        sleep(MAX_WAIT / 2).await;
        drop(held);
    });
    assert!(reservation.is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_full_budget_sheds_the_largest_stalled_request_and_never_one_that_is_read() {
    let budget = MemoryBudget::new(1000);
    let [read, large, small] = ["alice", "bob", "bob"].map(|user| account(&budget, user));
    let _read = read.charge(500);
    let held = large.charge(400);
    let _small = small.charge(50);
    large.set_unread(true);
    small.set_unread(true);
    sleep(STALLED_AFTER).await;

    let next = account(&budget, "carol");
    let (reservation, ()) = tokio::join!(next.reserve(200), async {
        large.abort.cancelled().await;
        drop(held);
    });
    assert!(reservation.is_ok());
    assert_eq!([&read, &large, &small].map(|account| account.is_shed()), [false, true, false]);
}

#[tokio::test(start_paused = true)]
async fn a_request_is_not_admitted_in_place_of_its_own_users_shed_one_but_her_next_try_is() {
    let budget = MemoryBudget::new(1000);
    let [unread, his, others] = ["alice", "bob", "carol"].map(|user| account(&budget, user));
    let held = unread.charge(300);
    let _read = [his.charge(350), others.charge(350)];
    unread.set_unread(true);

    let next = account(&budget, "alice");
    let (reservation, ()) = tokio::join!(next.reserve(100), async {
        unread.abort.cancelled().await;
        drop(held);
    });
    assert_eq!(reservation.err(), Some(OverBudget::Server));
    assert!(account(&budget, "alice").reserve(100).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn requests_that_outgrow_their_users_share_are_shed_once_they_stall() {
    let budget = MemoryBudget::new(1000);
    let [hers, his] = ["alice", "bob"].map(|user| account(&budget, user));
    let _held = (hers.charge(600), his.charge(300));
    hers.set_unread(true);
    his.set_unread(true);
    budget.enforce(0);
    assert!(!hers.is_shed());
    sleep(STALLED_AFTER).await;
    budget.enforce(0);
    assert_eq!((hers.is_shed(), his.is_shed()), (true, false));
}

#[tokio::test(start_paused = true)]
async fn what_a_user_holds_beyond_her_share_keeps_no_other_user_out_even_while_she_reads() {
    let budget = MemoryBudget::new(1000);
    let [large, small] = ["alice"; 2].map(|user| account(&budget, user));
    let held = large.charge(550);
    let _small = small.charge(350);
    let next = account(&budget, "bob");
    assert!(next.reserve(100).await.is_ok());
    assert!(!large.is_shed(), "there was room for both");

    let (reservation, ()) = tokio::join!(next.reserve(200), async {
        large.abort.cancelled().await;
        drop(held);
    });
    assert!(reservation.is_ok());
    assert!(!small.is_shed());
}

#[tokio::test(start_paused = true)]
async fn a_process_that_is_too_large_admits_nothing_more_whatever_was_charged() {
    let budget = MemoryBudget::new(1000);
    let first = account(&budget, "alice");
    let second = account(&budget, "bob");
    let _held = first.charge(300);
    budget.enforce(1);
    assert_eq!(second.try_reserve(10).err(), Some(OverBudget::Server));
    budget.shed_any(1);
    assert_eq!((first.is_shed(), second.is_shed()), (true, false));
}

#[tokio::test(start_paused = true)]
async fn a_request_whose_estimate_is_above_the_budget_is_still_admitted_alone() {
    assert!(account(&MemoryBudget::new(1000), "alice").reserve(5000).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn room_made_by_shedding_does_not_go_to_the_same_user_while_she_leaves_more_unread() {
    let budget = MemoryBudget::new(1000);
    let [large, small] = ["alice"; 2].map(|user| account(&budget, user));
    let shed = large.charge(500);
    let _held = small.charge(100);
    large.set_unread(true);
    small.set_unread(true);
    sleep(STALLED_AFTER).await;
    budget.enforce(0);
    assert_eq!((large.is_shed(), small.is_shed()), (true, false));
    drop((shed, large));

    assert_eq!(account(&budget, "alice").reserve(100).await.err(), Some(OverBudget::User));
    assert!(account(&budget, "bob").reserve(100).await.is_ok());
    small.set_unread(false);
    assert!(account(&budget, "alice").reserve(100).await.is_ok());
    small.set_unread(true);
    sleep(REFUSED_AFTER_SHEDDING).await;
    assert!(account(&budget, "alice").reserve(100).await.is_ok());
}

/// Three lists of 110 whose callers have stopped reading.
async fn three_stalled(budget: &Arc<MemoryBudget>) -> Vec<Charge> {
    let charges = Vec::from_iter((0..3).map(|_| account(budget, "alice").charge(110)));
    charges.iter().for_each(|charge| charge.account().set_unread(true));
    sleep(STALLED_AFTER).await;
    charges
}

#[tokio::test(start_paused = true)]
async fn a_small_excess_of_the_process_costs_one_of_three_lists() {
    let budget = MemoryBudget::new(1000);
    let mut lists = three_stalled(&budget).await;
    // The shed list ends at the fifth check, and the process has shrunk by the tenth.
    for check in 0..100 {
        budget.enforce(if check < 10 { 20 } else { 0 });
        lists.retain(|list| check < 5 || !list.account().is_shed());
        sleep(Duration::from_millis(25)).await;
    }
    assert_eq!((budget.shed_requests(), lists.len()), (1, 2));
}

#[tokio::test(start_paused = true)]
async fn an_excess_that_remains_costs_the_next_list() {
    let budget = MemoryBudget::new(1000);
    let mut lists = three_stalled(&budget).await;
    budget.shed_any(20);
    lists.retain(|list| !list.account().is_shed());
    budget.shed_any(20);
    assert_eq!(budget.shed_requests(), 1);

    sleep(TIME_TO_SHRINK).await;
    budget.shed_any(20);
    assert_eq!(budget.shed_requests(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_small_excess_of_charges_costs_one_of_three_lists_however_long_it_takes_to_end() {
    // Past the user's share, and then past the server's capacity too.
    for of_others in [0, 310] {
        let budget = MemoryBudget::new(620);
        let _held = (three_stalled(&budget).await, account(&budget, "bob").charge(of_others));
        for _ in 0..200 {
            budget.enforce(0);
            sleep(Duration::from_millis(25)).await;
        }
        assert_eq!(budget.shed_requests(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_that_waits_for_room_sheds_no_more_than_it_needs() {
    let budget = MemoryBudget::new(1000);
    let _held = (three_stalled(&budget).await, ["bob", "carol"].map(|user| account(&budget, user).charge(330)));
    assert_eq!(account(&budget, "dave").reserve(50).await.err(), Some(OverBudget::Server));
    assert_eq!(budget.shed_requests(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_retry_is_advised_only_when_other_requests_are_in_the_way() {
    let budget = MemoryBudget::new(20 << 20);
    let _connection = account(&budget, "alice").charge(32 << 10);
    let query = account(&budget, "alice");
    let _pages = query.charge(8 << 20);
    assert!(query.reserve(5 << 20).await.is_ok());

    let mut collected = query.charge(0);
    let refusal = (0..).find_map(|kibibytes| collected.try_grow_to(kibibytes << 10).err());
    assert_eq!(refusal, Some(OverBudget::NeverFits { share_mebibytes: 10 }));
    assert_eq!(account(&budget, "alice").charge(0).try_grow_to(1), Err(OverBudget::User));
    assert_eq!(account(&budget, "bob").charge(0).try_grow_to(3 << 20), Err(OverBudget::Server));
}

#[tokio::test(start_paused = true)]
async fn the_one_user_of_a_local_server_has_the_whole_budget_and_is_not_shed_for_her_commands_size() {
    let budget = MemoryBudget::for_one_user(1000);
    let mut held = account(&budget, "alice").charge(100);
    budget.shed_any(5000);
    assert!(!held.account().is_shed());

    assert_eq!(held.try_grow_to(1000), Ok(()));
    budget.shed_any(5000);
    assert!(held.account().is_shed());
}

#[tokio::test(start_paused = true)]
async fn a_user_whose_threads_are_all_taken_keeps_only_herself_waiting() {
    let budget = MemoryBudget::new(1000);
    let [hers, his] = ["alice", "bob"].map(|user| account(&budget, user));
    let mut taken = Vec::new();
    while let Some(turn) = hers.turns.thread().now_or_never() {
        taken.push(turn);
    }

    assert!(account(&budget, "alice").turns.thread().now_or_never().is_none());
    let _his_turn = his.turns.thread().await;
    hers.turns.next_slice().await;
}

#[tokio::test(start_paused = true)]
async fn a_user_with_many_queries_does_not_get_more_slices_for_them() {
    const HIS_SLICES: usize = 10;
    let processors = std::thread::available_parallelism().unwrap().get();
    let budget = MemoryBudget::new(1000);
    let her_slices = Arc::new(AtomicUsize::new(0));
    for _ in 0..50 * processors {
        let query = account(&budget, "alice");
        let slices = her_slices.clone();
        tokio::spawn(async move {
            loop {
                query.turns.next_slice().await;
                slices.fetch_add(1, Relaxed);
            }
        });
    }

    let his = account(&budget, "bob");
    let his_query = async move {
        for _ in 0..HIS_SLICES {
            his.turns.next_slice().await;
        }
    };
    tokio::spawn(his_query).await.unwrap();
    assert!((1..=2 * processors * HIS_SLICES).contains(&her_slices.load(Relaxed)), "{her_slices:?}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn other_tasks_run_while_a_job_has_its_thread() {
    let query = account(&MemoryBudget::new(1000), "alice");
    let job = async move {
        let (answer, answered) = std::sync::mpsc::channel();
        let thread = query.turns.thread().await;
        tokio::spawn(async move { answer.send(()) });
        thread.run(|| answered.recv_timeout(Duration::from_secs(30)))
    };
    assert_eq!(tokio::spawn(job).await.unwrap(), Ok(()));
}
