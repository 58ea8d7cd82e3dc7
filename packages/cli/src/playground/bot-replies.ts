/** Too short for the limit on repeats, so a bot that has used up its other replies can still answer. */
export const SHORT_REPLY = 'Aye!';

/** Each list is said in turn. Its texts are unlike each other, since that limit counts similar ones together. */
export const REPLIES = {
  welcome: [
    'Welcome, NAME! Press Enter and say hello.',
    'Welcome, NAME! Click the map to walk about.',
    'Welcome, NAME! Type / for a list of commands.',
    'Welcome, NAME! Pick a name above to whisper.',
    'Welcome, NAME! Every square figure is a bot.',
  ],
  local: [
    'Hello, NAME! You are inside my ring, so I heard that.',
    'Good day to you, NAME. Fine weather for a walk.',
    'Well met! A /shout would carry a lot further.',
    'I am only a bot, but I like the company.',
    'Nobody beyond earshot was sent a word of that.',
  ],
  whisper: [
    'Only you can read this, however far away you are.',
    'Open Phone at the top, and this talk is there too.',
    'Made a typo? The dots beside your line let you edit it.',
    'Add me as a friend, and you will see what I am up to.',
    'Reload the page. Our whispers will still be here.',
  ],
  group: [
    'Loud and clear, NAME.',
    'Members hear each other at any distance.',
    'Lead the way, and I will try to keep up.',
    'Scroll up for what was said before.',
    'Type /room and a name for a place of our own.',
  ],
  joined: [
    'Glad to join. This chat reaches me anywhere.',
    'Count me in! Where are we going?',
    'Thanks for the invitation, here I am.',
    'One more for the party. What is the plan?',
    'Reporting for duty, with snacks.',
  ],
  befriended: [
    'Friends it is! My status is in your list now.',
    'Happy to accept. A green dot means that I am online.',
    'A new friend! Try setting a status of your own.',
    'Of course. You can appear offline whenever you like.',
    'Gladly. We stay friends when you close this tab.',
  ],
} satisfies Record<string, string[]>;
