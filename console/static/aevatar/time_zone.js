// Tells the server the browser's time zone. The sign-in page does so before any time is shown.

const YEAR = 365 * 24 * 3600;
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const secure = location.protocol === "https:" ? "; Secure" : "";

document.cookie = `time_zone=${zone}; Path=/; Max-Age=${YEAR}; SameSite=Lax${secure}`;
