//! macOS: the dynamic store's notifications and IOKit's power messages, on a run loop of their own.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};

use system_configuration::core_foundation::array::CFArray;
use system_configuration::core_foundation::base::TCFType;
use system_configuration::core_foundation::runloop::{
    CFRunLoop, CFRunLoopSource, CFRunLoopSourceRef, kCFRunLoopCommonModes,
};
use system_configuration::core_foundation::string::CFString;
use system_configuration::dynamic_store::{
    SCDynamicStore, SCDynamicStoreBuilder, SCDynamicStoreCallBackContext,
};
use tokio::sync::oneshot;
use tokio::task::JoinSet;

pub(super) use super::files::FileWatch;
use super::trigger::{Trigger, Triggers, poll};
use crate::macos::CLIENT;

const WATCHED: &str =
    "^State:/Network/(Global|Service/[^/]+|Interface/[^/]+)/(IPv4|DNS|Proxies|Link)$";
const CAN_SLEEP: u32 = 0xe000_0270;
const WILL_SLEEP: u32 = 0xe000_0280;
const HAS_WOKEN: u32 = 0xe000_0300;

type OnPower = unsafe extern "C" fn(*mut c_void, u32, u32, *mut c_void);

#[link(name = "IOKit", kind = "framework")]
unsafe extern "C" {
    fn IORegisterForSystemPower(
        context: *mut c_void,
        port: *mut *mut c_void,
        callback: OnPower,
        notifier: *mut u32,
    ) -> u32;
    fn IONotificationPortGetRunLoopSource(port: *mut c_void) -> CFRunLoopSourceRef;
    fn IOAllowPowerChange(connection: u32, message: isize) -> i32;
}

struct Power {
    connection: AtomicU32,
    wake: Trigger,
}

pub(super) async fn listen(triggers: &Triggers, tasks: &mut JoinSet<()>) {
    let ((started, outcome), own) = (oneshot::channel(), triggers.clone());
    std::thread::spawn(move || {
        let (power, store) = (power_source(&own.wake), store_source(own));
        let sources = [power, store.as_ref().map(|(_, source)| source.clone())];
        // SAFETY: reads a constant of Core Foundation's.
        let mode = unsafe { kCFRunLoopCommonModes };
        for source in sources.iter().flatten() {
            CFRunLoop::get_current().add_source(source, mode);
        }
        let _ = started.send(sources.iter().all(Option::is_some));
        CFRunLoop::run_current();
    });
    if outcome.await != Ok(true) {
        poll("the network", &"configd or IOKit has refused", &triggers.network, tasks);
    }
}

fn store_source(triggers: Triggers) -> Option<(SCDynamicStore, CFRunLoopSource)> {
    let callout = |_, _, triggers: &mut Triggers| {
        triggers.network.notify_one();
        triggers.proxy.notify_one();
    };
    let store = SCDynamicStoreBuilder::new(CLIENT)
        .callback_context(SCDynamicStoreCallBackContext { callout, info: triggers })
        .build()?;
    let (keys, patterns) =
        (CFArray::<CFString>::from_CFTypes(&[]), CFArray::from_CFTypes(&[CFString::new(WATCHED)]));
    let source =
        store.set_notification_keys(&keys, &patterns).then(|| store.create_run_loop_source())??;
    Some((store, source))
}

fn power_source(wake: &Trigger) -> Option<CFRunLoopSource> {
    let power: &Power =
        Box::leak(Box::new(Power { connection: AtomicU32::new(0), wake: wake.clone() }));
    let (mut port, mut notifier) = (null_mut(), 0);
    // SAFETY: `power` lives for ever, and the port is used only once the call has succeeded.
    unsafe {
        let context = std::ptr::from_ref(power).cast_mut().cast();
        let connection = IORegisterForSystemPower(context, &mut port, on_power, &mut notifier);
        power.connection.store(connection, Ordering::Relaxed);
        (connection != 0)
            .then(|| CFRunLoopSource::wrap_under_get_rule(IONotificationPortGetRunLoopSource(port)))
    }
}

unsafe extern "C" fn on_power(power: *mut c_void, _: u32, message: u32, argument: *mut c_void) {
    // SAFETY: `power_source` has passed a `Power` that lives for ever.
    let power = unsafe { &*power.cast::<Power>() };
    if message == HAS_WOKEN {
        power.wake.notify_one();
    } else if [CAN_SLEEP, WILL_SLEEP].contains(&message) {
        // SAFETY: answers the message that has just come. Unanswered, it would hold sleep up for 30 s.
        unsafe { IOAllowPowerChange(power.connection.load(Ordering::Relaxed), argument as isize) };
    }
}
