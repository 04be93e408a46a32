<span class="tag">Locked by your company</span>
